import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect } from 'chai'
import { io } from 'socket.io-client'
import { adapters } from 'winddown'
import { WebSocket } from 'ws'
import { expectPending, gate } from '../../stack/support/hooks.mjs'
import { eventually } from '../../stack/support/programs.mjs'
import { freePort, host, startPostgres, startRedis } from '../../stack/support/servers.mjs'
import { load } from '../harness/libraries.mjs'
import { EVERY_SECOND } from './cron.entry.mjs'
import { createApp, decorate, moduleOf } from './nest.entry.mjs'
import { contain, cutOf } from './support.mjs'

/** A module with one scheduled method, which runs until `held` opens. `log` has what happened. */
function scheduledModule(decorator) {
  const [log, held] = [[], gate()]
  class Reports {
    async tick() {
      if (log.includes('began')) return
      log.push('began')
      await held.opened
      log.push('finished')
    }
    onModuleDestroy() {
      log.push('destroyed')
    }
  }
  const schedule = load('@nestjs/schedule')
  decorate(Reports, 'tick', decorator(schedule))
  return {
    log,
    held,
    metadata: { imports: [schedule.ScheduleModule.forRoot()], providers: [Reports] },
  }
}

const SCHEDULES = {
  '@Cron': ({ Cron }) => Cron(EVERY_SECOND),
  '@Interval': ({ Interval }) => Interval(300),
  '@Timeout': ({ Timeout }) => Timeout(300),
}

const manage = (app, options) => contain(app, adapters.nest(), options)

async function expectTickToFinishFirst({ log, held }, stop) {
  await eventually(() => log.includes('began'))
  const stopped = stop()
  await expectPending(stopped)
  held.open()
  const report = await stopped
  expect(log).to.eql(['began', 'finished', 'destroyed'])
  expect([report.ok, cutOf(report)]).to.eql([true, ''])
}

describe('nest()', () => {
  for (const [name, decorator] of Object.entries(SCHEDULES)) {
    it(`finishes a ${name} before the destroy hooks, in an app that it saw before init()`, async () => {
      const scheduled = scheduledModule(decorator)
      const app = await createApp('express', scheduled.metadata)
      const { stop } = await manage(app)
      await app.init()
      await expectTickToFinishFirst(scheduled, stop)
    })
  }

  it('finishes an @Interval in an application context, which has no server', async () => {
    const scheduled = scheduledModule(SCHEDULES['@Interval'])
    const { NestFactory } = load('@nestjs/core')
    const app = await NestFactory.createApplicationContext(moduleOf(scheduled.metadata), {
      logger: false,
    })
    await expectTickToFinishFirst(scheduled, (await manage(app)).stop)
  })

  for (const platform of ['express', 'fastify']) {
    it(`closes once and in order on ${platform}, when the application calls close() too`, async () => {
      const scheduled = scheduledModule(SCHEDULES['@Interval'])
      const app = await (await createApp(platform, scheduled.metadata)).init()
      const { stop } = await manage(app)
      await expectTickToFinishFirst(
        scheduled,
        async () => (await Promise.all([app.close(), stop()]))[1],
      )
    })
  }

  it('still runs the hooks when a tick outlasts the deadline, and names the tick', async () => {
    const { log, metadata } = scheduledModule(SCHEDULES['@Interval'])
    const { stop } = await manage(await (await createApp('express', metadata)).init(), {
      timeoutMs: 2000,
    })
    await eventually(() => log.includes('began'))
    const report = await stop()
    expect(report.components[0].error.message).to.include('1 tick')
    await eventually(() => log.includes('destroyed'))
  })

  it('waits for an init() that is under way', async () => {
    const [log, held] = [[], gate()]
    const useValue = {
      onModuleInit: () => held.opened.then(() => log.push('initialised')),
      onModuleDestroy: () => log.push('destroyed'),
    }
    const app = await createApp('express', { providers: [{ provide: 'slow', useValue }] })
    const { stop } = await manage(app)
    const initialised = app.init()
    const stopped = stop()
    await expectPending(stopped)
    held.open()
    await Promise.all([initialised, stopped])
    expect(log).to.eql(['initialised', 'destroyed'])
  })

  it('takes the signals from enableShutdownHooks(), whether that came before or after', async () => {
    const listeners = process.listenerCount('SIGTERM')
    const app = (await createApp('express', {})).enableShutdownHooks()
    const { stop } = await manage(app)
    expect(app.enableShutdownHooks()).to.have.property('listen')
    expect(process.listenerCount('SIGTERM')).to.equal(listeners)
    await stop()
  })

  it('passes over a provider that throws when it is read', async () => {
    let isGuarded = false
    const guard =
      (trap) =>
      (...args) => {
        if (isGuarded) throw new Error('Only during a request')
        return Reflect[trap](...args)
      }
    const useValue = new Proxy(
      {},
      { get: guard('get'), has: guard('has'), ownKeys: guard('ownKeys') },
    )
    const app = await createApp('express', { providers: [{ provide: 'user', useValue }] })
    isGuarded = true
    const { stop } = await manage(app)
    isGuarded = false
    expect((await stop()).ok).to.equal(true)
  })

  it('keeps the order when the application calls close() during drainDelayMs', async () => {
    const scheduled = scheduledModule(SCHEDULES['@Interval'])
    const app = await (await createApp('express', scheduled.metadata)).init()
    const { stop } = await manage(app, { drainDelayMs: 100 })
    await expectTickToFinishFirst(
      scheduled,
      async () => (await Promise.all([app.close(), stop()]))[1],
    )
  })

  it("waits for the queries of a provider's pool, and for what follows them", async () => {
    const postgres = await startPostgres()
    try {
      const pool = new (load('pg').Pool)({ connectionString: postgres.url })
      const began = gate()
      class Reports {
        pool = pool
        tick() {
          began.open({ work: this.write() })
        }
        async write() {
          await pool.query('select pg_sleep(0.3)')
          await sleep(100)
          return pool.query('select 1 as one')
        }
        onModuleDestroy = () => pool.end()
      }
      decorate(Reports, 'tick', load('@nestjs/schedule').Timeout(1))
      const imports = [load('@nestjs/schedule').ScheduleModule.forRoot()]
      const app = await createApp('express', { imports, providers: [Reports] })
      const { stop } = await manage(app, { quietMs: 3000 })
      await app.init()
      const { work } = await began.opened
      const [{ rows }, report] = await Promise.all([work, stop()])
      expect([rows, report.ok, pool.ended]).to.eql([[{ one: 1 }], true, true])
    } finally {
      await postgres.kill()
    }
  })

  /** Each runs one job. `waitsFor` shows which adapter has taken it, as their methods are alike. */
  const QUEUES = {
    Bull: {
      waitsFor: 'a Bull queue',
      open(redis, handle) {
        const queue = new (load('bull'))('emails', redis.url)
        void queue.process('email', handle)
        return { queue, runner: queue }
      },
    },
    BullMQ: {
      waitsFor: '1 job',
      open({ port }, handle) {
        const { Queue, Worker } = load('bullmq')
        const options = { connection: { host, port } }
        return {
          queue: new Queue('emails', options),
          runner: new Worker('emails', handle, options),
        }
      },
    },
  }

  for (const [library, { open, waitsFor }] of Object.entries(QUEUES)) {
    it(`finishes a job of ${library} before the destroy hooks`, async () => {
      const redis = await startRedis()
      try {
        const [log, held] = [[], gate()]
        const { queue, runner } = open(redis, async () => {
          log.push('began')
          await held.opened
          log.push('finished')
        })
        const useValue = {
          runner,
          onModuleDestroy: () => log.push('destroyed'),
          onApplicationShutdown: () => Promise.all([runner.close(), queue.close()]),
        }
        const app = await createApp('express', { providers: [{ provide: 'emails', useValue }] })
        const { dispose, pending } = adapters.nest().attach(await app.init())
        await queue.add('email', {})
        await eventually(() => log.length > 0)
        const closed = dispose({ signal: new AbortController().signal, reason: 'test' })
        await expectPending(closed)
        expect(pending()).to.include(waitsFor)
        held.open()
        await closed
        expect(log).to.eql(['began', 'finished', 'destroyed'])
      } finally {
        await redis.kill()
      }
    })
  }

  const GATEWAYS = {
    'socket.io': {
      Adapter: () => load('@nestjs/platform-socket.io').IoAdapter,
      async send(port) {
        const client = io(`http://${host}:${port}`, {
          transports: ['polling'],
          reconnection: false,
        })
        client.emit('order')
        return { left: new Promise((resolve) => client.once('disconnect', resolve)) }
      },
      farewell: 'transport close',
    },
    ws: {
      Adapter: () => load('@nestjs/platform-ws').WsAdapter,
      async send(port) {
        const client = new WebSocket(`ws://${host}:${port}`)
        await once(client, 'open')
        client.send('{"event":"order"}')
        return { left: once(client, 'close').then(([code]) => code) }
      },
      farewell: 1001,
    },
  }

  for (const [library, { Adapter, send, farewell }] of Object.entries(GATEWAYS)) {
    it(`sends away the clients of a ${library} gateway, and lets its handler finish`, async () => {
      const { SubscribeMessage, WebSocketGateway } = load('@nestjs/websockets')
      const log = []
      class Orders {
        async order() {
          log.push('began')
          log.push(await sleep(300, 'finished'))
        }
        onModuleDestroy() {
          log.push('destroyed')
        }
      }
      decorate(Orders, 'order', SubscribeMessage('order'))
      WebSocketGateway()(Orders)
      const app = await createApp('express', { providers: [Orders] })
      app.useWebSocketAdapter(new (Adapter())(app))
      const { stop } = await manage(app, { timeoutMs: 10_000 })
      const port = await freePort()
      await app.listen(port, host)
      const { left } = await send(port)
      await eventually(() => log.length > 0)
      const report = await stop()
      expect([report.ok, cutOf(report), await left]).to.eql([true, '', farewell])
      expect(log).to.eql(['began', 'finished', 'destroyed'])
    })
  }

  it('does not call the close of a microservice clean, alone or in an app', async () => {
    const tcp = async () => ({ options: { host, port: await freePort() }, logger: false })
    const alone = await load('@nestjs/core').NestFactory.createMicroservice(
      moduleOf({}),
      await tcp(),
    )
    const hybrid = await createApp('express', {})
    hybrid.connectMicroservice(await tcp())
    await Promise.all([alone.listen(), hybrid.startAllMicroservices()])
    for (const app of [alone, hybrid]) {
      const report = await (await manage(app)).stop()
      expect(report.ok).to.equal(true)
      expect(cutOf(report)).to.include('microservices')
    }
  })
})
