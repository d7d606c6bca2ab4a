import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { Queue, Worker } from 'bullmq'
import { expect } from 'chai'
import { Redis } from 'ioredis'
import sinon from 'sinon'
import { adapters, createContainer, gracefulShutdown } from 'winddown'
import { expectPending, gate, rejection } from './support/hooks.mjs'
import { example, newPayment, startStack } from './support/payments.mjs'

describe('back-end adapters together', () => {
  let stack, database

  before(async () => {
    stack = await startStack()
    const { pool, prisma } = await import(`${example}/dist/components.js`)
    database = { pool, prisma }
  })
  beforeEach(() => sinon.stub(process, 'env').value({ ...process.env, ...stack.env }))
  afterEach(() => sinon.restore())
  after(() => stack.stop())

  const isStored = async ({ id }) =>
    (await stack.query('SELECT id FROM payments')).some((row) => row.id === id)

  /** Begins an interactive transaction, which stays open until `finish.open()`. */
  function slowTransaction(prisma) {
    const [payment, begun, finish] = [newPayment(), gate(), gate()]
    const run = () =>
      prisma.$transaction(async (transaction) => {
        await transaction.payment.create({ data: payment })
        begun.open()
        await finish.opened
        await transaction.payment.count()
      })
    return { payment, begun, finish, run }
  }

  for (const [api, close] of Object.entries({
    'a container with no edges': ({ worker, queue, redis, prisma, pool }) =>
      createContainer()
        .register({
          pool: { value: pool, adapter: adapters.pg() },
          prisma: { value: prisma, adapter: adapters.prisma() },
          redis: { value: redis, adapter: adapters.redis() },
          queue: { value: queue, adapter: adapters.bullQueue() },
          worker: { value: worker, adapter: adapters.bullWorker() },
        })
        .dispose(),
    async 'the one-call API'({ worker, queue, ...rest }) {
      const exit = sinon.stub(process, 'exit')
      await gracefulShutdown('SIGTERM', {
        ...rest,
        bullmq: { worker, queues: queue },
        logger: false,
      })
      sinon.assert.calledOnceWithExactly(exit, 0)
    },
  })) {
    it(`keeps a shared connection and Prisma open under a job, in ${api}`, async () => {
      const pool = database.pool.create()
      const prisma = database.prisma.create({ pool })
      const redis = new Redis(stack.redis.url, { maxRetriesPerRequest: null })
      const queue = new Queue('shared', { connection: redis })
      const { payment, begun, finish, run } = slowTransaction(prisma)
      const worker = new Worker('shared', run, { connection: redis })
      const { id } = await queue.add('job', {})
      await begun.opened
      const closed = close({ worker, queue, redis, prisma, pool })
      await expectPending(closed)
      finish.open()
      await closed
      expect(await stack.inQueue('shared', (other) => other.getJobState(id))).to.equal('completed')
      expect(await isStored(payment)).to.equal(true)
      expect(pool.ended).to.equal(true)
    })
  }

  it('lets a tracked Prisma transaction commit', async () => {
    const container = createContainer().register(database)
    await container.start()
    const { payment, begun, finish, run } = slowTransaction(container.cradle.prisma)
    void container.track(run())
    await begun.opened
    const disposed = container.dispose()
    await expectPending(disposed)
    finish.open()
    await disposed
    expect(await isStored(payment)).to.equal(true)
  })

  it('does not let a late Prisma query reconnect', async () => {
    const container = createContainer().register(database)
    await container.start()
    const { prisma, pool } = container.cradle
    await prisma.payment.count()
    expect(container.plan()).to.eql([['prisma'], ['pool']])
    await container.dispose()
    expect((await rejection(prisma.payment.count())).message).to.include('after calling end')
    expect(pool.totalCount).to.equal(0)
  })

  it('lets a draining request wait for a job, and then stops fetching', async () => {
    const connection = { url: stack.redis.url }
    const queue = new Queue('draining', { connection })
    const worker = new Worker('draining', async () => {}, { connection })
    let late
    async function drain() {
      await Promise.all([once(worker, 'completed'), queue.add('awaited', {})])
      await once(worker, 'paused')
      // A read that Redis answers before it sees the pause still yields a job.
      await sleep(100)
      late = await queue.add('late', {})
      await sleep(300)
    }
    await worker.waitUntilReady()
    await createContainer()
      .register('server', { value: {}, stage: 'server', dispose: drain })
      .register('worker', { value: worker, adapter: adapters.bullWorker() })
      .register('queue', { value: queue, adapter: adapters.bullQueue() })
      .dispose()
    expect(await stack.inQueue('draining', (other) => other.getJobState(late.id))).to.equal(
      'waiting',
    )
  })

  it('lets the process end by itself after container.dispose() alone', async () => {
    const program = stack.run(fileURLToPath(new URL('fixtures/dispose-alone.mjs', import.meta.url)))
    expect(await program.exited, program.output).to.equal(0)
    expect(program.output).to.equal('job completed\ntimers: 0\n')
  })
})
