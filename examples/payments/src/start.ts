// Runs the four services on one machine. Each child process is a component, so the gateway starts
// after the services that it calls, and has drained before they stop.
import { type ChildProcess, fork } from 'node:child_process'
import { once } from 'node:events'
import { readFile } from 'node:fs/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { createContainer, run } from 'winddown'
import * as shared from './components.js'
import { containerOptions, host, log, ports } from './settings.js'

function service(name: keyof typeof ports) {
  const url = `http://${host}:${ports[name]}`
  const isReady = () =>
    fetch(`${url}/readyz`).then(
      ({ ok }) => ok,
      () => false,
    )

  return {
    create(_deps: unknown, { stopping }: { stopping: AbortSignal }) {
      const child = fork(new URL(`services/${name}.js`, import.meta.url), {
        // There is no load balancer to wait for.
        env: { ...process.env, DRAIN_DELAY_MS: '0' },
        // Ctrl-C would otherwise stop all four at once.
        detached: true,
      })
      return child.on('exit', () => {
        if (!stopping.aborted) throw new Error(`${name} ended unexpectedly`)
      })
    },
    async start(_child: ChildProcess, { signal }: { signal: AbortSignal }) {
      while (!(await isReady())) await sleep(100, undefined, { signal })
      log.info(`${name} is at ${url}`)
    },
    async dispose(child: ChildProcess) {
      if (child.kill('SIGTERM')) await once(child, 'exit')
      if (child.exitCode !== 0) throw new Error(`Exit ${child.exitCode ?? child.signalCode}`)
    },
    force: (child: ChildProcess) => child.kill('SIGKILL'),
  }
}

const schema = await readFile(new URL('../prisma/schema.sql', import.meta.url), 'utf8')

// The gateway and then the other three may each use their whole deadline.
const container = createContainer({ timeoutMs: 2.5 * containerOptions.timeoutMs, logger: log })
  .register('pool', shared.pool)
  .register('tables', { dependsOn: ['pool'], create: ({ pool }) => pool.query(schema) })
  .register('fx', service('fx'))
  .register('settlement', { ...service('settlement'), dependsOn: ['tables'] })
  .register('indexer', { ...service('indexer'), dependsOn: ['tables'] })
  .register('gateway', { ...service('gateway'), dependsOn: ['fx', 'settlement'] })

await run(container, { signals: ['SIGINT', 'SIGTERM', 'SIGHUP'] })
