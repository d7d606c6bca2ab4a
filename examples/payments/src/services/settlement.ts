import { type Processor, type Queue, WaitingError } from 'bullmq'
import type { FastifyInstance } from 'fastify'
import { createContainer, run } from 'winddown'
import { transfer } from '../bank.js'
import * as shared from '../components.js'
import type { PrismaClient } from '../generated/client.js'
import { fields, objectOf, type Payment } from '../payment.js'
import { containerOptions, ports } from '../settings.js'

interface Deps {
  prisma: PrismaClient
  captures: Queue<Payment>
  payouts: Queue<Payment>
  indexing: Queue<Payment>
}

function routes(app: FastifyInstance, { captures }: Pick<Deps, 'captures'>) {
  const body = objectOf({ id: fields.id, payee: fields.payee, euroCents: fields.cents })
  app.post<{ Body: Payment }>('/payments', { schema: { body } }, async (request, reply) => {
    await captures.add('capture', request.body, { jobId: request.body.id })
    return reply.code(202).send(request.body)
  })
}

function capture({ prisma, payouts }: Pick<Deps, 'prisma' | 'payouts'>): Processor<Payment> {
  return async ({ data: payment }) => {
    await prisma.payment.createMany({ data: payment, skipDuplicates: true })
    await payouts.add('payout', payment, { jobId: payment.id })
  }
}

function payOut({ prisma, indexing }: Pick<Deps, 'prisma' | 'indexing'>): Processor<Payment> {
  // BullMQ only makes a signal for a processor that names all three parameters.
  return async (job, token, signal) => {
    const payment = job.data
    try {
      await transfer(payment, signal)
    } catch (error) {
      if (!signal?.aborted) throw error
      // Shutdown has run out of time, but Redis is still open: another replica can take over now.
      await job.moveToWait(token)
      throw new WaitingError()
    }
    await prisma.payment.update({ where: { id: payment.id }, data: { settledAt: new Date() } })
    await indexing.add('index', payment, { jobId: payment.id })
  }
}

const container = createContainer(containerOptions)

container
  .register('pool', shared.pool)
  .register('prisma', shared.prisma)
  .register('redis', shared.redis)
  .register('captures', shared.queue<Payment>('captures'))
  .register('payouts', shared.queue<Payment>('payouts'))
  .register('indexing', shared.queue<Payment>('indexing'))
  .register('captureWorker', shared.worker('captures', ['prisma', 'payouts'], capture))
  .register('payoutWorker', shared.worker('payouts', ['prisma', 'indexing'], payOut))
  .register('server', shared.server(container, ports.settlement, ['captures'], routes))

await run(container)
