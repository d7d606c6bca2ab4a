import { adapters, createContainer, formatReport, run } from 'winddown'
import { buildApp } from './app.mjs'
import { openDatabase } from './database.mjs'
import { shipBatch } from './shipper.mjs'

// Without DATA_DIR, the database lives in memory.
const { DATA_DIR, PORT = 3000 } = process.env

const container = createContainer({ timeoutMs: 30_000 })
  .register('db', {
    stage: 'database',
    create: () => openDatabase(DATA_DIR),
    dispose: (db) => db.close(),
  })
  .register('shipper', { dependsOn: ['db'], everyMs: 50, run: shipBatch })
  .register('server', {
    adapter: adapters.fastify(),
    dependsOn: ['db'],
    create: buildApp,
    start: (app) => app.listen({ host: '127.0.0.1', port: Number(PORT) }),
  })

container.on('stopped', ({ report }) => console.log(formatReport(report)))

// Starts it all. On SIGTERM or SIGINT, closes it all in order and exits.
await run(container)

const plan = container.plan().map((level) => level.join(' + '))
console.log(`Shutdown plan: ${plan.join(', then ')}`)
console.log(`Listening on ${container.cradle.server.listeningOrigin}`)
