import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { FlowProducer, Queue, QueueEvents, WaitingError, Worker } from 'bullmq'
import { expect } from 'chai'
import { Redis } from 'ioredis'
import sinon from 'sinon'
import { adapters } from 'winddown'
import { attach, expectPending, gate, ignore, leavingNothing } from './support/hooks.mjs'
import { eventually } from './support/programs.mjs'
import { freePort, host, startRedis } from './support/servers.mjs'

/** A forced close disconnects a second time, after which ioredis keeps a timer this long. */
const IOREDIS_LINGER_MS = 2000

const never = () => new Promise(() => {})
const optionsFor = ({ port }) => ({ host, port })
const clientFor = ({ port }) =>
  new Redis(port, host, { maxRetriesPerRequest: null }).on('error', ignore)

describe('BullMQ', () => {
  let redis, admin, queue

  before(async () => {
    redis = await startRedis()
    admin = clientFor(redis)
  })
  beforeEach(async () => {
    queue = new Queue(randomUUID(), { connection: admin })
    await queue.waitUntilReady()
  })
  afterEach(() => (redis.thaw(), queue.close()))
  after(() => admin.quit().then(redis.kill))

  describe('adapters.bullWorker()', () => {
    const manage = (worker, options) => attach(adapters.bullWorker(options), worker)

    function createWorker(processor, options) {
      const settings = { connection: optionsFor(redis), ...options }
      return new Worker(queue.name, processor, settings).on('error', ignore)
    }

    /** The adapter is attached later, so it never sees this job begin. */
    async function busyWorker(processor, options) {
      const job = await queue.add('job', {})
      const worker = createWorker(processor, options)
      await once(worker, 'active')
      await new Promise(setImmediate)
      return { worker, job }
    }

    it(
      'waits for an active job, and takes no other',
      leavingNothing(async () => {
        const work = gate()
        const { worker, job } = await busyWorker(() => work.opened)
        const next = await queue.add('job', {})
        const hooks = manage(worker)
        const disposed = hooks.dispose()
        await expectPending(disposed)
        expect(hooks.pending()).to.equal('1 job')
        work.open()
        await disposed
        expect([await job.getState(), await next.getState()]).to.eql(['completed', 'waiting'])
      }),
    )

    for (const state of ['idle', 'busy']) {
      it(
        `fetches until pauseAfterMs and no longer, when it is ${state} by then`,
        leavingNothing(async () => {
          const work = gate()
          const worker = createWorker(async (job) => job.name === 'slow' && work.opened, {
            concurrency: 5,
          })
          if (state === 'busy') await queue.add('slow', {})
          await worker.waitUntilReady()
          const hooks = manage(worker)
          hooks.quiesce()
          await Promise.all([once(worker, 'completed'), queue.add('early', {})])
          await eventually(() => worker.isPaused())
          await sleep(100)
          const late = await queue.add('late', {})
          await sleep(300)
          const disposed = hooks.dispose()
          work.open()
          await disposed
          expect(await late.getState()).to.equal('waiting')
          expect(await queue.getActiveCount()).to.equal(0)
        }),
      )
    }

    it(
      'finishes its job however soon after the pause it is closed',
      leavingNothing(async () => {
        for (let turns = 0; turns < 40; turns++) {
          const work = gate()
          const { worker, job } = await busyWorker(() => work.opened, { concurrency: 2 })
          await sleep(10)
          const hooks = manage(worker, { pauseAfterMs: 0 })
          hooks.quiesce()
          await once(worker, 'paused')
          for (let turn = 0; turn < turns >> 1; turn++) await new Promise(setImmediate)
          const disposed = hooks.dispose()
          if (turns % 2) await sleep(20)
          work.open()
          await disposed
          expect(await job.getState()).to.equal('completed')
        }
      }),
    )

    it('finishes its job when the reconnection after the pause fails', async () => {
      const work = gate()
      const { worker, job } = await busyWorker(() => work.opened)
      const hooks = manage(worker, { pauseAfterMs: 0 })
      hooks.quiesce()
      await once(worker, 'paused')
      await sleep(20)
      // What BullMQ's disconnect does if the socket reports an error while it waits.
      sinon.stub(worker.getBackend(), 'disconnectBlocking').rejects(new Error('ECONNRESET'))
      const disposed = hooks.dispose()
      await expectPending(disposed)
      work.open()
      await disposed
      expect(await job.getState()).to.equal('completed')
    })

    it(
      'closes an idle worker however soon after the pause',
      leavingNothing(async () => {
        for (let turns = 0; turns < 30; turns++) {
          const worker = createWorker(ignore)
          await once(worker, 'drained')
          await sleep(5)
          const hooks = manage(worker, { pauseAfterMs: 0 })
          hooks.quiesce()
          await once(worker, 'paused')
          for (let turn = 0; turn < turns; turn++) await new Promise(setImmediate)
          await hooks.dispose()
          expect(worker.closed).to.equal(true)
        }
      }),
    )

    it(
      'does not sit out a rate limit',
      leavingNothing(async () => {
        await queue.addBulk([{ name: 'first' }, { name: 'second' }])
        const worker = createWorker(async () => {}, {
          limiter: { max: 1, duration: 600_000 },
          maximumRateLimitDelay: 600_000,
        })
        await once(worker, 'completed')
        await sleep(50)
        await manage(worker).dispose()
        expect(await queue.getWaitingCount()).to.equal(1)
      }),
    )

    it(
      'leaves no job active when it is closed as soon as it is created',
      leavingNothing(async () => {
        await queue.add('job', {})
        await manage(createWorker(() => sleep(20), { connection: admin })).dispose()
        await sleep(100)
        expect(await queue.getActiveCount()).to.equal(0)
      }),
    )

    it(
      'is clean when the worker is closed already, or never ran',
      leavingNothing(async () => {
        const closed = createWorker(ignore)
        await closed.waitUntilReady()
        await closed.close()
        await manage(closed).dispose()
        await manage(createWorker(ignore, { autorun: false })).dispose()
      }),
    )

    it(
      'lets a cancelled job be handed back',
      leavingNothing(async () => {
        const { worker, job } = await busyWorker(async (active, token, signal) => {
          await once(signal, 'abort')
          await active.moveToWait(token)
          throw new WaitingError()
        })
        const hooks = manage(worker)
        await expectPending(hooks.dispose())
        await hooks.force()
        expect(await job.getState()).to.equal('waiting')
        expect(await queue.getJob(job.id)).to.include({ attemptsStarted: 1, attemptsMade: 0 })
      }),
    )

    it(
      'gives up on a job that ignores its signal, and stays closed when that job ends',
      leavingNothing(async () => {
        const work = gate()
        const { worker, job } = await busyWorker(() => work.opened)
        const hooks = manage(worker, { pauseAfterMs: 0 })
        hooks.quiesce()
        await once(worker, 'paused')
        await expectPending(hooks.dispose())
        await hooks.force()
        await eventually(() => worker.closed)
        work.open()
        await sleep(IOREDIS_LINGER_MS)
        expect(await job.getState()).to.equal('active')
      }),
    )

    it(
      'forces a close() that a dispose hook of the user began',
      leavingNothing(async () => {
        const { worker } = await busyWorker(never, { connection: admin })
        await expectPending(worker.close())
        await manage(worker).force()
        await eventually(() => worker.closed)
        await sleep(IOREDIS_LINGER_MS)
        expect(await admin.ping()).to.equal('PONG')
      }),
    )

    for (const { when, afterMs } of [
      { when: 'at first', afterMs: 300 },
      { when: 'once it has got as far as QUIT', afterMs: 2500 },
    ]) {
      it(`is forced on a frozen Redis, ${when}`, async () => {
        const worker = createWorker(ignore)
        await once(worker, 'drained')
        await sleep(50)
        redis.freeze()
        const hooks = manage(worker)
        await expectPending(hooks.dispose(), afterMs)
        expect(hooks.pending()).to.equal('a reply from Redis')
        await hooks.force()
        await eventually(() => worker.closed)
      })
    }

    it('is forced when Redis is down with a job active', async () => {
      const doomed = await startRedis()
      const connection = optionsFor(doomed)
      const producer = new Queue(queue.name, { connection })
      await producer.add('job', {})
      await producer.close()
      const work = gate()
      const worker = createWorker(() => work.opened, { connection })
      await once(worker, 'active')
      await doomed.kill()
      await sleep(50)
      work.open()
      const hooks = manage(worker)
      await expectPending(hooks.dispose())
      await hooks.force()
      await eventually(() => worker.closed)
    })

    for (const sharing of ['its own', 'a shared']) {
      it(
        `is clean when ${sharing} connection never reached Redis`,
        leavingNothing(async () => {
          const nowhere = { port: await freePort() }
          const shared = sharing === 'a shared' ? clientFor(nowhere) : undefined
          const worker = createWorker(ignore, { connection: shared ?? optionsFor(nowhere) })
          await manage(worker).dispose()
          expect(worker.closed).to.equal(true)
          if (shared) await attach(adapters.redis(), shared).dispose()
        }),
      )
    }

    it('refuses a Queue, whose pause() would stop every worker', () => {
      const context = { name: 'mail', timeoutMs: 1000, warn: ignore }
      expect(() => adapters.bullWorker().attach(queue, context)).to.throw(/'mail'.*bullQueue\(\)/)
      expect(() => manage(queue))
        .to.throw('is a BullMQ Queue')
        .that.includes({ code: 'MISSING_METHOD' })
    })
  })

  for (const [name, construct] of Object.entries({
    Queue: (connection) => new Queue('mail', { connection }),
    QueueEvents: (connection) => new QueueEvents('mail', { connection }),
    FlowProducer: (connection) => new FlowProducer({ connection }),
  })) {
    describe(`adapters.bullQueue() on a ${name}`, () => {
      const manage = (instance) => attach(adapters.bullQueue(), instance)
      const create = (connection) => construct(connection).on('error', ignore)

      it(
        'closes its own connection, and is clean a second time',
        leavingNothing(async () => {
          const instance = create(optionsFor(redis))
          await manage(instance).dispose()
          await manage(instance).dispose()
        }),
      )

      it(
        'leaves a shared connection open, even by force',
        leavingNothing(async () => {
          const instance = create(admin)
          const disconnect = sinon.spy(instance, 'disconnect')
          const hooks = manage(instance)
          await hooks.dispose()
          await hooks.force()
          sinon.assert.notCalled(disconnect)
          expect(await admin.ping()).to.equal('PONG')
        }),
      )

      it(
        'is clean when it never reached Redis',
        leavingNothing(() => freePort().then((port) => manage(create({ host, port })).dispose())),
      )

      it('is forced on a frozen Redis', async () => {
        const instance = create(optionsFor(redis))
        await instance.waitUntilReady()
        const client = await instance.getBackend().connection.client
        redis.freeze()
        const hooks = manage(instance)
        await expectPending(hooks.dispose())
        await hooks.force()
        await eventually(() => client.stream.destroyed)
      })
    })
  }
})
