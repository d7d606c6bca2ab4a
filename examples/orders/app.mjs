import Fastify from 'fastify'
import { setTimeout as sleep } from 'node:timers/promises'

const body = { type: 'object', required: ['item'], properties: { item: { type: 'string' } } }

export function buildApp({ db }) {
  return Fastify().post('/orders', { schema: { body } }, async (request, reply) => {
    await sleep(50) // Stands for a call to a payment provider.
    const { rows } = await db.query('INSERT INTO orders (item) VALUES ($1) RETURNING id', [
      request.body.item,
    ])
    reply.code(201).send(rows[0])

    // The customer has the reply, and the handler goes on. A shutdown waits for this too.
    await sleep(200) // Stands for a call to a mail provider.
    await db.query('UPDATE orders SET receipt_sent = true WHERE id = $1', [rows[0].id])
    return reply
  })
}
