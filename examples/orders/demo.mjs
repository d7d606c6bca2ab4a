// `npm start`: runs service.mjs, stops it under load as a deploy would, and checks for losses.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { text } from 'node:stream/consumers'
import { createContainer, run } from 'winddown'
import { placeOrders } from './customers.mjs'
import { openDatabase } from './database.mjs'

const CUSTOMERS = 20
const ORDERS_BEFORE_SIGNAL = 300

async function startService(directory) {
  const env = { ...process.env, DATA_DIR: directory, PORT: '0' }
  const child = spawn(process.execPath, [join(import.meta.dirname, 'service.mjs')], { env })
  const exited = once(child, 'close').then(([code, signal]) => code ?? signal)
  const log = text(child.stderr)
  const origin = await new Promise((resolve) => {
    createInterface(child.stdout)
      .on('line', (line) => {
        console.log(line)
        if (line.startsWith('Listening on ')) resolve(line.split(' ').at(-1))
      })
      .on('close', resolve)
  })
  if (!origin) throw new Error(`The service did not start:\n${await log}`)
  const stop = () => {
    if (!child.killed) child.kill('SIGTERM')
    return exited
  }
  return { origin, log, stop }
}

async function readOrders(directory) {
  const db = await openDatabase(directory)
  const { rows } = await db.query('SELECT id, status FROM orders')
  await db.close()
  return rows
}

async function main({ directory, service }, { signal }) {
  console.log(`\nPlacing orders over ${CUSTOMERS} keep-alive connections...`)
  const { acknowledged, dropped } = await placeOrders(service.origin, {
    customers: CUSTOMERS,
    signal,
    onOrder(count) {
      if (count !== ORDERS_BEFORE_SIGNAL) return
      console.log(`Sending SIGTERM after ${count} orders, with more on their way.\n`)
      void service.stop()
    },
  })
  const exitCode = await service.stop()
  signal.throwIfAborted()

  console.log('\nReopening the database...')
  const orders = await readOrders(directory)
  const stored = new Set(orders.map(({ id }) => id))
  const mustBeZero = {
    'Orders missing': acknowledged.filter((id) => !stored.has(id)).length,
    'Orders half shipped': orders.filter(({ status }) => status === 'shipping').length,
    'Requests dropped': dropped,
    'Exit code': exitCode,
  }
  const totals = { 'Orders acknowledged': acknowledged.length, 'Orders stored': stored.size }
  for (const [label, value] of Object.entries({ ...totals, ...mustBeZero })) {
    console.log(`  ${label.padEnd(20)}${String(value).padStart(5)}`)
  }

  if (Object.values(mustBeZero).every((value) => value === 0)) {
    console.log('\nNothing was lost.')
  } else {
    console.error(`\nThe shutdown was not clean. The service logged:\n${await service.log}`)
    process.exitCode = 1
  }
}

// The demo is a winddown script too, so even Ctrl-C leaves no process or folder behind.
const container = createContainer({ logger: false })
  .register('directory', {
    create: () => mkdtemp(join(tmpdir(), 'winddown-orders-')),
    dispose: (directory) => rm(directory, { recursive: true }),
  })
  .register('service', {
    dependsOn: ['directory'],
    create: ({ directory }) => startService(directory),
    dispose: (service) => service.stop(),
  })

console.log('Starting the order service. Its embedded Postgres takes a few seconds...')
await run(container, { main })
