import { setTimeout as sleep } from 'node:timers/promises'
import type { Payment } from './payment.js'
import { setting } from './settings.js'

const latencyMs = Number(setting('BANK_LATENCY_MS', '50'))

/** Stands in for a call to a bank, which would get `payment.id` as its idempotency key. */
export async function transfer(_payment: Payment, signal?: AbortSignal): Promise<void> {
  await sleep(latencyMs, undefined, { signal })
}
