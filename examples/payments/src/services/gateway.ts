import type { FastifyInstance } from 'fastify'
import { createContainer, run } from 'winddown'
import * as shared from '../components.js'
import type { PrismaClient } from '../generated/client.js'
import { fields, objectOf, type Payment } from '../payment.js'
import { containerOptions, host, ports, setting } from '../settings.js'

const fxUrl = setting('FX_URL', `http://${host}:${ports.fx}`)
const settlementUrl = setting('SETTLEMENT_URL', `http://${host}:${ports.settlement}`)

interface Order {
  id: string
  payee: string
  cents: number
  currency: string
}

function routes(app: FastifyInstance, { prisma }: { prisma: PrismaClient }) {
  app.post<{ Body: Order }>(
    '/payments',
    { schema: { body: objectOf(fields) } },
    async (request) => {
      const { id, payee, cents, currency } = request.body
      const rate = await fetch(`${fxUrl}/rates/${currency}`)
      if (!rate.ok) return rate
      const { euros } = (await rate.json()) as { euros: number }
      const payment: Payment = { id, payee, euroCents: Math.round(cents * euros) }
      return fetch(`${settlementUrl}/payments`, {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify(payment),
      })
    },
  )

  app.get<{ Params: { id: string } }>('/payments/:id', async (request, reply) => {
    const payment = await prisma.payment.findUnique({ where: { id: request.params.id } })
    return payment ?? reply.code(404).send({ error: 'No such payment' })
  })
}

const container = createContainer(containerOptions)

container
  .register('pool', shared.pool)
  .register('prisma', shared.prisma)
  .register('server', shared.server(container, ports.gateway, ['prisma'], routes))

await run(container)
