import { basename } from 'node:path'
import { pino } from 'pino'

export const log = pino({ name: basename(process.argv[1], '.js') })

export function setting(name: string, fallback?: string): string {
  const value = process.env[name] ?? fallback
  if (value === undefined) throw new Error(`Set ${name} in the environment.`)
  return value
}

export const host = setting('HOST', '127.0.0.1')

export const ports = {
  gateway: Number(setting('GATEWAY_PORT', '3000')),
  fx: Number(setting('FX_PORT', '3001')),
  settlement: Number(setting('SETTLEMENT_PORT', '3002')),
  indexer: Number(setting('INDEXER_PORT', '3003')),
}

export const containerOptions = {
  // How long to wait for PostgreSQL and Redis.
  startTimeoutMs: Number(setting('START_TIMEOUT_MS', '120000')),
  // Five seconds less than Kubernetes allows by default.
  timeoutMs: Number(setting('SHUTDOWN_TIMEOUT_MS', '25000')),
  // Time for the load balancer to see /readyz fail and send its traffic elsewhere.
  drainDelayMs: Number(setting('DRAIN_DELAY_MS', '5000')),
  logger: log,
}
