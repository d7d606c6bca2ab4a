import { expect } from 'chai'
import sinon from 'sinon'
import { adapters } from 'winddown'

const closing = { signal: new AbortController().signal, reason: 'test' }
const context = { name: 'thing', timeoutMs: 10_000, warn() {} }
const WORKER_METHODS = [
  'getNextJob',
  'waitUntilReady',
  'isRunning',
  'mainLoop',
  'moveToActive',
  'nextJobFromJobData',
  'processJob',
  'cancelAllJobs',
]
const never = () => new Promise(() => {})

describe('back-end adapters, on stubs', () => {
  let clock
  beforeEach(() => (clock = sinon.useFakeTimers()))
  afterEach(() => clock.restore())

  for (const [name, method, stage] of [
    ['bullWorker', 'close', 'worker'],
    ['bullQueue', 'close', 'queue'],
    ['redis', 'quit', 'cache'],
    ['redis', 'close', 'cache'],
    ['pg', 'end', 'database'],
    ['prisma', '$disconnect', 'database'],
  ]) {
    describe(`${name}() with nothing but ${method}()`, () => {
      it(`closes in the ${stage} stage`, () => {
        expect(adapters[name]().stage).to.equal(stage)
      })

      it('calls it once, synchronously, and sets no timer', async () => {
        const stub = { [method]: sinon.stub().resolves() }
        const hooks = adapters[name]().attach(stub)
        hooks.quiesce?.()
        const disposed = hooks.dispose(closing)
        sinon.assert.calledOnceWithExactly(stub[method])
        await disposed
        sinon.assert.calledOnce(stub[method])
        sinon.assert.calledOn(stub[method], stub)
        expect(clock.countTimers()).to.equal(0)
      })

      it('passes its rejection on, and has nothing to force', async () => {
        const error = new Error('refused')
        const hooks = adapters[name]().attach({ [method]: sinon.stub().rejects(error) })
        expect(await hooks.dispose(closing).catch((thrown) => thrown)).to.equal(error)
        expect(hooks).not.to.have.property('force')
      })

      it('refuses an object without it', () => {
        for (const instance of [{}, null]) {
          expect(() => adapters[name]().attach(instance, context))
            .to.throw(`${method}()`)
            .that.includes({ code: 'MISSING_METHOD' })
        }
      })
    })
  }

  describe('bullWorker()', () => {
    const fakeWorker = () => ({
      opts: {},
      close: sinon.stub().resolves(),
      pause: sinon.stub().resolves(),
      ...Object.fromEntries(WORKER_METHODS.map((name) => [name, sinon.stub()])),
    })

    for (const { options, ms } of [{ ms: 1000 }, { options: { pauseAfterMs: 40 }, ms: 40 }]) {
      it(`pauses ${ms} ms into the teardown`, async () => {
        const worker = fakeWorker()
        adapters.bullWorker(options).attach(worker).quiesce()
        await clock.tickAsync(ms - 1)
        sinon.assert.notCalled(worker.pause)
        await clock.tickAsync(1)
        sinon.assert.calledOnce(worker.pause)
      })
    }

    it('leaves no timer when it closes before the pause', async () => {
      const hooks = adapters.bullWorker().attach(fakeWorker())
      hooks.quiesce()
      await Promise.all([hooks.dispose(closing), clock.tickAsync(10)])
      expect(clock.countTimers()).to.equal(0)
    })

    it('does not pause a worker that something else is closing', async () => {
      const worker = { ...fakeWorker(), closing: never() }
      adapters.bullWorker().attach(worker).quiesce()
      await clock.runAllAsync()
      sinon.assert.notCalled(worker.pause)
    })

    it('gives cancelled jobs all the time that a force has, and then closes at once', async () => {
      const lockManager = { getActiveJobCount: () => 1 }
      const worker = { ...fakeWorker(), lockManager, close: sinon.spy(never) }
      const allowance = new AbortController()
      const forced = adapters.bullWorker().attach(worker).force(allowance)
      await clock.tickAsync(60_000)
      sinon.assert.calledOnce(worker.cancelAllJobs)
      sinon.assert.neverCalledWith(worker.close, true)
      allowance.abort()
      await forced
      sinon.assert.calledWith(worker.close, true)
    })

    it('refuses bad options', () => {
      expect(() => adapters.bullWorker({ pauseAfterMs: -1 }))
        .to.throw('pauseAfterMs')
        .that.includes({ code: 'INVALID_DURATION' })
      expect(() => adapters.bullWorker({ pauseAfter: 1 })).to.throw("Did you mean 'pauseAfterMs'?")
    })
  })

  describe('redis()', () => {
    for (const method of ['disconnect', 'destroy']) {
      it(`forces a client that has ${method}() with it`, () => {
        const client = { quit: never, [method]: sinon.stub() }
        adapters.redis().attach(client).force()
        sinon.assert.calledOn(client[method], client)
      })
    }
  })
})
