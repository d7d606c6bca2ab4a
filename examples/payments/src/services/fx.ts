import type { FastifyInstance } from 'fastify'
import type { Redis } from 'ioredis'
import { createContainer, run } from 'winddown'
import * as shared from '../components.js'
import { fields, objectOf } from '../payment.js'
import { containerOptions, ports } from '../settings.js'

interface RateRequest {
  Params: { currency: string }
  Body: { euros: number }
}

function routes(app: FastifyInstance, { redis }: { redis: Redis }) {
  const params = objectOf({ currency: fields.currency })
  const body = objectOf({ euros: { type: 'number', exclusiveMinimum: 0 } })

  app.get<RateRequest>('/rates/:currency', { schema: { params } }, async (request, reply) => {
    const { currency } = request.params
    const euros = currency === 'EUR' ? 1 : await redis.hget('rates', currency)
    if (euros === null) return reply.code(404).send({ error: `No rate for ${currency}` })
    return { euros: Number(euros) }
  })

  app.put<RateRequest>('/rates/:currency', { schema: { params, body } }, async (request) => {
    await redis.hset('rates', request.params.currency, request.body.euros)
    return request.body
  })
}

const container = createContainer(containerOptions)

container
  .register('redis', shared.redis)
  .register('server', shared.server(container, ports.fx, ['redis'], routes))

await run(container)
