import type { Processor, Queue } from 'bullmq'
import type { FastifyInstance } from 'fastify'
import { createContainer, run } from 'winddown'
import * as shared from '../components.js'
import type { PrismaClient } from '../generated/client.js'
import { fields, objectOf, type Payment } from '../payment.js'
import { containerOptions, ports, setting } from '../settings.js'

interface Deps {
  prisma: PrismaClient
  indexing: Queue<Payment>
}

function routes(app: FastifyInstance, { prisma, indexing }: Deps) {
  const querystring = objectOf({ payee: fields.payee })
  app.get<{ Querystring: { payee: string } }>('/search', { schema: { querystring } }, (request) =>
    prisma.searchEntry.findMany({ where: { payee: request.query.payee.toLowerCase() }, take: 100 }),
  )

  app.post<{ Params: { id: string } }>('/reindex/:id', async (request, reply) => {
    const payment = await prisma.payment.findUnique({ where: { id: request.params.id } })
    if (!payment) return reply.code(404).send({ error: 'No such payment' })
    await indexing.add('index', payment)
    return reply.code(202).send()
  })
}

function index({ prisma }: Pick<Deps, 'prisma'>): Processor<Payment> {
  return async ({ data: payment }) => {
    const entry = { paymentId: payment.id, payee: payment.payee.toLowerCase() }
    await prisma.searchEntry.upsert({
      where: { paymentId: payment.id },
      create: entry,
      update: entry,
    })
  }
}

const container = createContainer(containerOptions)

container
  .register('pool', shared.pool)
  .register('prisma', shared.prisma)
  // Given an address instead of a client, the queue and the worker open and close their own.
  .register('redis', { value: { url: setting('REDIS_URL') } })
  .register('indexing', shared.queue<Payment>('indexing'))
  .register('indexWorker', shared.worker('indexing', ['prisma'], index))
  .register('server', shared.server(container, ports.indexer, ['prisma', 'indexing'], routes))

await run(container)
