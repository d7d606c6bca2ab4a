// `npm start`: rehearses a deploy of service.mjs, then looks in its database for every order.
import { once } from 'node:events'
import { mkdtemp, rm } from 'node:fs/promises'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createContainer, run } from 'winddown'
import { formatRehearsal, rehearse } from 'winddown/testing'
import { openDatabase } from './database.mjs'

async function findFreePort() {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  return port
}

/** Prints what the database holds, and returns whether that is all that it should. */
async function checkOrders(directory, acknowledged) {
  const db = await openDatabase(directory)
  const { rows: orders } = await db.query('SELECT * FROM orders')
  await db.close()

  const stored = new Set(orders.map(({ id }) => id))
  const mustBeZero = {
    'Orders missing': acknowledged.filter((id) => !stored.has(id)).length,
    'Receipts not sent': orders.filter((order) => !order.receipt_sent).length,
    'Orders half shipped': orders.filter(({ status }) => status === 'shipping').length,
  }
  const totals = { 'Orders acknowledged': acknowledged.length, 'Orders stored': stored.size }
  console.log('\nIn the database afterwards:')
  for (const [label, value] of Object.entries({ ...totals, ...mustBeZero })) {
    console.log(`  ${label.padEnd(20)}${String(value).padStart(5)}`)
  }
  return Object.values(mustBeZero).every((value) => value === 0)
}

async function main({ directory }, { signal }) {
  const port = await findFreePort()
  const acknowledged = []
  const rehearsal = await rehearse({
    command: [process.execPath, join(import.meta.dirname, 'service.mjs')],
    env: { DATA_DIR: directory, PORT: `${port}` },
    startMs: 120_000,
    url: `http://127.0.0.1:${port}/orders`,
    method: 'POST',
    body: '{"item":"teapot"}',
    connections: 20,
    runs: 1,
    loadMs: 1000,
    onOutcome: ({ status, reply }) => status === 201 && acknowledged.push(JSON.parse(reply).id),
    beforeSignal: () => console.log('Sending SIGTERM while 20 customers place orders...'),
    check: () => checkOrders(directory, acknowledged),
    abortSignal: signal,
  })
  if (rehearsal.ok) console.log(`\nThe service said:\n${rehearsal.runs[0].output.join('\n')}`)
  else process.exitCode = 1
  console.log(`\n${formatRehearsal(rehearsal)}`)
}

// The demo is a winddown script too, so even Ctrl-C leaves no process or folder behind.
const container = createContainer({ logger: false }).register('directory', {
  create: () => mkdtemp(join(tmpdir(), 'winddown-orders-')),
  dispose: (directory) => rm(directory, { recursive: true }),
})

console.log('Starting the order service. Its embedded Postgres takes a few seconds...')
await run(container, { main })
