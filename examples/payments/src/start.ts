// Runs the four services on one machine. Each child process is a component, so the gateway starts
// after the services that it calls, and has drained before they stop.
import { fork } from 'node:child_process'
import { readFile } from 'node:fs/promises'
import { adapters, createContainer, run } from 'winddown'
import * as shared from './components.js'
import { containerOptions, host, log, ports } from './settings.js'

type Name = keyof typeof ports

function service(name: Name) {
  return {
    create: () =>
      fork(new URL(`services/${name}.js`, import.meta.url), {
        // There is no load balancer to wait for.
        env: { ...process.env, DRAIN_DELAY_MS: '0' },
        // Ctrl-C would otherwise stop all four at once.
        detached: true,
      }),
    adapter: adapters.childProcess(),
  }
}

/** Ready when the service says that it is. A retry of the service itself would fork it again. */
function address<Service extends Name>(name: Service) {
  return {
    dependsOn: [name],
    value: `http://${host}:${ports[name]}`,
    async start(url: string, { signal }: { signal: AbortSignal }) {
      const reply = await fetch(`${url}/readyz`, { signal })
      if (!reply.ok) throw new Error(`${name} is ${await reply.text()}`)
      log.info(`${name} is at ${url}`)
    },
    retry: { delayMs: 50 },
  } as const
}

const schema = await readFile(new URL('../prisma/schema.sql', import.meta.url), 'utf8')

// The gateway and then the other three may each use their whole deadline.
const container = createContainer({ timeoutMs: 2.5 * containerOptions.timeoutMs, logger: log })
  .register('pool', shared.pool)
  .register('tables', { dependsOn: ['pool'], create: ({ pool }) => pool.query(schema) })
  .register('fx', service('fx'))
  .register('settlement', { ...service('settlement'), dependsOn: ['tables'] })
  .register('indexer', { ...service('indexer'), dependsOn: ['tables'] })
  .register('fxUrl', address('fx'))
  .register('settlementUrl', address('settlement'))
  .register('indexerUrl', address('indexer'))
  .register('gateway', { ...service('gateway'), dependsOn: ['fxUrl', 'settlementUrl'] })
  .register('gatewayUrl', address('gateway'))

await run(container)
