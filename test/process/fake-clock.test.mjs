import { createServer } from 'node:http'
import { Writable } from 'node:stream'
import { expect } from 'chai'
import Fastify from 'fastify'
import sinon from 'sinon'
import {
  adapters,
  createContainer,
  gracefulShutdown,
  registerGracefulShutdown,
  run,
  shutdownOnSignal,
} from 'winddown'
import { listenerCounts, never, sleep, useFakeProcess } from './support.mjs'

function toContainer({ fastify, server, bullmq = {}, redis, prisma, pool, ...options }) {
  const container = createContainer(options)
  const add = (name, given, adapter) =>
    [given ?? []].flat().forEach((value, i) => container.register(name + i, { value, adapter }))
  add('prisma', prisma, adapters.prisma())
  add('queue', bullmq.queues, adapters.bullQueue())
  add('fastify', fastify, adapters.fastify())
  add('pool', pool, adapters.pg())
  add('redis', redis, adapters.redis())
  add('server', server, adapters.http())
  add('worker', bullmq.worker, adapters.bullWorker())
  return container
}

/** Each way in returns a function that begins the shutdown. */
const WAYS = {
  run: async (options) => {
    await run(toContainer(options))
    return () => process.emit('SIGTERM')
  },
  'shutdownOnSignal, by its handle': (options) => shutdownOnSignal(toContainer(options)).shutdown,
  registerGracefulShutdown: (options) => {
    registerGracefulShutdown(options)
    return () => process.emit('SIGINT')
  },
  gracefulShutdown: (options) => () => gracefulShutdown('SIGTERM', options),
}

describe('a shutdown on a fake clock', () => {
  const fake = useFakeProcess()
  let calls, listeners

  beforeEach(() => {
    calls = []
    listeners = listenerCounts()
  })

  const stub = (name, method, act) => ({
    [method](...args) {
      calls.push(name)
      return act?.(...args)
    },
  })
  const service = (act = {}) => ({
    prisma: stub('prisma', '$disconnect', act.prisma),
    redis: stub('redis', 'quit', act.redis),
    bullmq: {
      queues: stub('queue', 'close', act.queue),
      worker: stub('worker', 'close', act.worker),
    },
    fastify: stub('fastify', 'close', act.fastify),
  })
  const ORDER = ['fastify', 'worker', 'queue', 'redis', 'prisma']

  function expectExit(code) {
    expect(fake.exit.args).to.eql([[code]])
    expect(listenerCounts()).to.eql(listeners)
  }

  for (const [way, install] of Object.entries(WAYS)) {
    describe(`through ${way}`, () => {
      const begin = async (options) => void (await install(options))()

      it('closes in order and exits 0, with no time passing', async () => {
        await begin(service())
        await fake.clock.tickAsync(0)
        expect(calls).to.eql(ORDER)
        expectExit(0)
        expect(fake.clock.countTimers()).to.equal(0)
      })

      it('closes the members of an array together, and waits for them all', async () => {
        const slow = (name, ms) => stub(name, 'close', () => sleep(ms))
        const worker = [slow('w1', 100), slow('w2', 200)]
        await begin({ ...service(), bullmq: { worker, queues: [slow('q1', 5), slow('q2', 5)] } })
        await fake.clock.tickAsync(199)
        expect(calls).to.eql(['fastify', 'w1', 'w2'])
        await fake.clock.tickAsync(6)
        expect(calls.slice(3)).to.eql(['q1', 'q2', 'redis', 'prisma'])
        expectExit(0)
      })

      it('goes on past a throw and a rejection, and exits 1', async () => {
        await begin(service({ fastify: sinon.stub().throws(), queue: sinon.stub().rejects() }))
        await fake.clock.tickAsync(0)
        expect(calls).to.eql(ORDER)
        expectExit(1)
      })

      for (const hung of ORDER) {
        for (const [options, deadline] of [
          [{}, 30_000],
          [{ timeoutMs: 10_000 }, 10_000],
        ]) {
          it(`exits 1 at exactly ${deadline} ms when ${hung} hangs`, async () => {
            await begin({ ...service({ [hung]: never }), ...options })
            await fake.clock.tickAsync(deadline - 1)
            expect(calls).to.eql(ORDER)
            expect(fake.exit.called).to.equal(false)
            await fake.clock.tickAsync(1)
            expectExit(1)
          })
        }
      }

      it('exits 1 before the deadline when a hang can be forced', async () => {
        await begin({ ...service(), redis: { quit: never, disconnect() {} } })
        await fake.clock.tickAsync(28_000)
        expect(calls.at(-1)).to.equal('prisma')
        expectExit(1)
      })

      it('gives a server a sixth of the deadline after a crash', async () => {
        await begin(service({ fastify: never }))
        process.listeners('uncaughtException').at(-1)(new Error('boom'))
        await fake.clock.tickAsync(4999)
        expect(calls).to.eql(['fastify'])
        await fake.clock.tickAsync(1)
        expect(calls).to.eql(ORDER)
        expectExit(1)
      })

      it('runs one shutdown for repeated signals', async () => {
        const signal = await install(service({ worker: () => sleep(50) }))
        for (let i = 0; i < 3; i++) {
          void signal()
          await fake.clock.tickAsync(20)
        }
        expect(calls).to.eql(ORDER)
        expectExit(0)
      })

      it('shuts a server at once, and its pool only when it has drained', async () => {
        const server = stub('server', 'close', (done) => void setTimeout(done, 500))
        const signal = await install({ server, pool: stub('pool', 'end') })
        void signal()
        expect(calls).to.eql(['server'])
        await fake.clock.tickAsync(499)
        expect(calls).to.eql(['server'])
        await fake.clock.tickAsync(1)
        expect(calls).to.eql(['server', 'pool'])
        expectExit(0)
      })

      it('exits 1 when the pool rejects', async () => {
        await begin({ pool: { end: sinon.stub().rejects(new Error('pool broke')) } })
        await fake.clock.tickAsync(0)
        expectExit(1)
        expect(fake.log()).to.include('pool broke')
      })
    })
  }

  describe('the one-call API', () => {
    it('ends the pool only after Prisma has let go of it', async () => {
      const prisma = stub('prisma', '$disconnect', () => sleep(10))
      void gracefulShutdown('SIGTERM', { pool: [stub('pool', 'end')], prisma })
      await fake.clock.tickAsync(9)
      expect(calls).to.eql(['prisma'])
      await fake.clock.tickAsync(1)
      expect(calls).to.eql(['prisma', 'pool'])
    })

    it('passes over what is missing', async () => {
      const redis = [null, stub('redis', 'quit'), undefined]
      await gracefulShutdown('SIGTERM', { redis, fastify: null, bullmq: null, pool: [] })
      await gracefulShutdown('SIGTERM')
      await registerGracefulShutdown().shutdown()
      expect(calls).to.eql(['redis'])
      expect(fake.exit.args).to.eql([[0], [0], [0]])
    })

    it('takes a Fastify instance without booting it', () => {
      const fastify = Fastify()
      const then = sinon.spy(fastify, 'ready')
      registerGracefulShutdown({ fastify }).unregister()
      expect(then.called).to.equal(false)
    })

    it('closes once what is both registered and shut down by hand', async () => {
      const options = service()
      registerGracefulShutdown(options)
      await gracefulShutdown('deploy', options)
      expect(calls).to.eql(ORDER)
      expectExit(0)
    })

    for (const [options, code, text] of [
      [{ timeout: 5 }, 'UNKNOWN_FIELD', "Did you mean 'timeoutMs'?"],
      [{ bullmq: { workers: [] } }, 'UNKNOWN_FIELD', "Did you mean 'worker'?"],
      [{ bullmq: 3 }, 'INVALID_FIELD', 'expected an object'],
      [{ redis: [{ quit() {} }, {}] }, 'MISSING_METHOD', "'redis[1]' has no quit()"],
      [{ server: {} }, 'MISSING_METHOD', "'server' has no close()"],
      [{ timeoutMs: -1 }, 'INVALID_DURATION', 'timeoutMs'],
      [{ signals: ['SIGKILL'] }, 'INVALID_FIELD', 'signals'],
      [{ signals: ['toString'] }, 'INVALID_FIELD', 'signals'],
      [{ signals: 'SIGTERM' }, 'INVALID_FIELD', 'signals'],
    ]) {
      it(`refuses ${JSON.stringify(options)} before it installs a handler`, async () => {
        expect(() => registerGracefulShutdown(options))
          .to.throw(text)
          .with.property('code', code)
        const error = await gracefulShutdown('SIGTERM', options).catch((thrown) => thrown)
        expect(error.code).to.equal(code)
        expect(listenerCounts()).to.eql(listeners)
        expect(fake.exit.called).to.equal(false)
      })
    }

    it('leaves the server untouched when something else is refused', () => {
      const server = createServer()
      expect(() => registerGracefulShutdown({ server, pool: {} })).to.throw("'pool'")
      expect(Object.hasOwn(server, 'close')).to.equal(false)
    })

    it('refuses options in the place of the reason', async () => {
      const error = await gracefulShutdown(service()).catch((thrown) => thrown)
      expect(error.message).to.include('takes a reason first')
    })
  })

  describe('the handle', () => {
    const closing = (dispose, options) =>
      createContainer(options).register('db', { value: {}, dispose })

    it('handles only the signals that it is given, until it is unregistered', async () => {
      const container = closing(() => {})
      const { unregister } = shutdownOnSignal(container, { signals: ['SIGHUP'], onCrash: false })
      expect(listenerCounts().map((n, i) => n - listeners[i])).to.eql([
        0,
        0,
        1,
        ...Array(8).fill(0),
      ])
      unregister()
      await container.dispose()
      expect(listenerCounts()).to.eql(listeners)
      expect(fake.log()).to.equal('')
    })

    it('keeps a non-zero process.exitCode', async () => {
      process.exitCode = 7
      await shutdownOnSignal(closing(() => {})).shutdown()
      process.exitCode = undefined
      expectExit(7)
    })

    it('does not exit for a dispose(), and leaves no listener after it', async () => {
      const container = closing(() => sleep(100))
      await run(container)
      void container.dispose()
      await fake.clock.tickAsync(100)
      expect(fake.exit.called).to.equal(false)
      expect(listenerCounts()).to.eql(listeners)
    })

    it('exits for a signal that comes during a dispose()', async () => {
      const container = closing(() => sleep(100))
      await run(container)
      void container.dispose()
      process.emit('SIGTERM')
      await fake.clock.tickAsync(100)
      expectExit(0)
    })

    it('exits 1 and logs the cause when an adapter fails', async () => {
      const attach = (_, { fail }) => (setTimeout(fail, 10, new Error('gone')), { dispose() {} })
      await run(
        createContainer().register('kafka', { value: {}, adapter: { stage: 'worker', attach } }),
      )
      await fake.clock.tickAsync(10)
      expect(fake.log()).to.match(/kafka has failed\n +Error: gone/)
      expectExit(1)
    })

    it('logs and exits once for a container that is supervised twice', async () => {
      const container = closing(() => {})
      shutdownOnSignal(container)
      await (await run(container)).shutdown('deploy')
      expect(fake.log().match(/Shutting down \(deploy\)/g)).to.have.length(1)
      expectExit(0)
    })

    it('logs once to a logger of the container, and nothing to stderr', async () => {
      const logger = { info: sinon.spy(), warn: sinon.spy(), error: sinon.spy() }
      await (await run(closing(() => {}, { logger }))).shutdown()
      expect(logger.info.args.flat()).to.eql([
        'winddown: Started in 0 ms',
        'winddown: Shutting down (shutdown), within 30.0 s',
        'winddown: Shutdown (shutdown): clean, 1 component in 0 ms',
      ])
      expect(fake.log()).to.equal('')
    })

    for (const [kind, flush, ms] of [
      ['calls back', (done) => void setTimeout(done, 40), 40],
      ['returns a promise', () => sleep(40), 40],
      ['never calls back', (_done) => {}, 30_000],
      ['is synchronous', () => {}, 0],
      ['throws', sinon.stub().throws(), 0],
    ]) {
      it(`waits ${ms} ms for a logger whose flush ${kind}`, async () => {
        fake.exit.callsFake(() => calls.push(Date.now()))
        const logger = { info() {}, warn() {}, error() {}, flush }
        void shutdownOnSignal(closing(() => {}, { logger })).shutdown()
        await fake.clock.tickAsync(30_000)
        expect(calls).to.eql([ms])
        expectExit(0)
      })
    }

    it("is not held up by the test runner's own output", async () => {
      const backlog = sinon.stub(process, 'stdout').value(new Writable({ write() {} }))
      process.stdout.write('unread')
      void shutdownOnSignal(closing(() => {})).shutdown()
      await fake.clock.tickAsync(0)
      backlog.restore()
      expectExit(0)
    })

    it('is not held up by what an earlier test left behind', async () => {
      const before = process.listeners('SIGTERM')
      const forgotten = shutdownOnSignal(closing(never))
      const added = process.listeners('SIGTERM').find((listener) => !before.includes(listener))
      process.off('SIGTERM', added)
      void shutdownOnSignal(closing(never)).shutdown()
      fake.clock.restore()
      fake.clock = sinon.useFakeTimers()

      await gracefulShutdown('SIGTERM', service())
      forgotten.unregister()
      expectExit(0)
    })

    it('refuses what is not a container, and an unknown option', async () => {
      expect(() => shutdownOnSignal({})).to.throw('Expected a container')
      const error = await run(createContainer(), { mian() {} }).catch((thrown) => thrown)
      expect(error.message).to.include("Did you mean 'main'?")
      expect(listenerCounts()).to.eql(listeners)
    })
  })

  describe('run', () => {
    const withDb = (options) =>
      createContainer(options).register('db', { value: 'DB', dispose: () => calls.push('db') })

    for (const logger of [undefined, false]) {
      it(`exits 1, rejects and says why once if start-up fails, with logger ${logger}`, async () => {
        const create = sinon.stub().throws(new Error('no luck'))
        const error = await run(withDb({ logger }).register('a', { create })).catch((e) => e)
        expect(error.code).to.equal('START_FAILED')
        expect(fake.log().match(/Start-up failed/g)).to.have.length(1)
        expect(calls).to.eql(['db'])
        expectExit(1)
      })
    }

    it('closes the values and exits 1 after a mistake in the graph', async () => {
      const container = withDb({ drainDelayMs: 5000 })
      container.register('a', { dependsOn: ['bd'], create() {} })
      const error = await run(container).catch((thrown) => thrown)
      expect(error.code).to.equal('UNKNOWN_DEPENDENCY')
      expect(fake.log()).to.include("depends on 'bd'")
      expect(calls).to.eql(['db'])
      expectExit(1)
    })

    it('exits 0 and rejects if a signal cuts start-up short', async () => {
      const outcome = run(withDb().register('a', { create: () => sleep(50) })).catch((e) => e)
      await fake.clock.tickAsync(10)
      process.emit('SIGTERM')
      await fake.clock.tickAsync(40)
      expectExit(0)
      expect((await outcome).code).to.equal('START_INTERRUPTED')
    })

    it('hands main the cradle and a signal that a normal end leaves alone', async () => {
      const main = sinon.spy()
      await run(withDb(), { main })
      const [cradle, { signal }] = main.firstCall.args
      expect(Object.keys(cradle)).to.eql(['db'])
      expect(signal.aborted).to.equal(false)
      expectExit(0)
    })

    it('keeps every stageless component open under an interrupted main', async () => {
      const repo = { dependsOn: ['db'], create: () => ({}), dispose: () => calls.push('repo') }
      const main = () => sleep(100).then(() => calls.push('main'))
      void run(withDb().register('repo', repo), { main })
      await fake.clock.tickAsync(10)
      process.emit('SIGINT')
      await fake.clock.tickAsync(90)
      expect(calls).to.eql(['main', 'repo', 'db'])
      expectExit(130)
    })

    it('gives up on a main that ignores its signal', async () => {
      void run(withDb(), { main: never })
      await fake.clock.tickAsync(0)
      process.emit('SIGTERM')
      await fake.clock.tickAsync(27_000)
      expect(fake.log()).to.include('Gave up waiting for main')
      expectExit(143)
    })

    it('exits 1 when a dispose() interrupts main', async () => {
      const container = withDb()
      void run(container, { main: () => sleep(100) })
      await fake.clock.tickAsync(10)
      void container.dispose()
      await fake.clock.tickAsync(90)
      expectExit(1)
    })

    it("lets another container's main finish", async () => {
      void run(withDb(), { main: () => sleep(10) })
      void run(withDb(), { main: () => sleep(100).then(() => calls.push('main')) })
      await fake.clock.tickAsync(100)
      expect(calls).to.eql(['main', 'db', 'db'])
      expectExit(0)
    })
  })
})
