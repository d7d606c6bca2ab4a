// The service, without its shutdown. Nothing here knows how it will be closed.
import { jetstream } from '@nats-io/jetstream'
import { connect } from '@nats-io/transport-node'
import { Cron } from 'croner'
import Fastify from 'fastify'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import pg from 'pg'
import winston from 'winston'
import { record } from './ledger.js'

const { FOLDER, PORT, POSTGRES_URL, NATS_URL } = process.env

export const deadlineMs = Number(process.env.DEADLINE_MS)

export const logger = winston.createLogger({
  transports: [new winston.transports.File({ filename: join(FOLDER, 'log') })],
})

let lines = 0
function log(message) {
  record('logged', ++lines)
  logger.info(message, { line: lines })
}

export const postgres = new pg.Pool({ connectionString: POSTGRES_URL, max: 4 })
postgres.on('error', (error) => log(`An idle connection failed: ${error.message}`))

const write = (kind, id) => postgres.query('INSERT INTO writes VALUES ($1, $2)', [kind, id])

export const nats = await connect({ servers: NATS_URL })
const js = jetstream(nats)

// By default Fastify answers 503 while it closes, which would count against the shutdown by hand.
export const app = Fastify({ return503OnClosing: false })

app.post('/orders', async ({ body: { id } }, reply) => {
  await sleep(20) // Stands for a call to a payment provider.
  await write('order', id)
  log(`Took order ${id}`)
  void followUp(id)
  return reply.code(201).send({ id })
})

/** Work after the reply. */
async function followUp(id) {
  try {
    await sleep(100) // Stands for a call to a mail provider.
    await write('receipt', id)
    await js.publish(`orders.${id}`)
    record('published', id)
    log(`Sent the receipt of ${id}`)
  } catch (error) {
    log(`Could not follow up ${id}: ${error.message}`)
  }
  record('followed-up', id)
}

let answers = 0

/** An event stream that writes an answer word by word, and saves it. */
app.get('/answer', async (_, reply) => {
  const id = ++answers
  const stream = reply.hijack().raw.writeHead(200, { 'content-type': 'text/event-stream' })
  for (let word = 0; word < 10; word++) {
    stream.write(`data: word ${word}\n\n`)
    await sleep(20)
  }
  await write('answer', id).then(
    () => stream.end(`event: saved\ndata: ${id}\n\n`),
    () => stream.destroy(),
  )
})

const consumer = await js.consumers.get('orders', 'shipper')
export const messages = await consumer.consume({ max_messages: 10 })

async function ship() {
  for await (const message of messages) {
    const id = message.subject.split('.')[1]
    try {
      await write('shipment', id)
      message.ack()
      log(`Shipped ${id}`)
    } catch (error) {
      log(`Could not ship ${id}: ${error.message}`)
      message.nak(1000)
    }
  }
}

let ticks = 0

async function report() {
  const id = ++ticks
  record('ticked', id)
  await sleep(400) // Stands for building a report.
  await write('report', id)
  log(`Wrote report ${id}`)
}

const onError = (error) => log(`Could not report: ${error.message}`)
export const job = new Cron('* * * * * *', { catch: onError }, report)

/** Resolves once it listens, with the promise of the consumer's loop. */
export async function start() {
  const shipping = ship()
  await app.listen({ host: '127.0.0.1', port: Number(PORT) })
  return { shipping }
}
