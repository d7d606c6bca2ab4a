import { expect } from 'chai'
import { adapters } from 'winddown'
import { expectPending, gate } from '../../stack/support/hooks.mjs'
import { eventually } from '../../stack/support/programs.mjs'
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
})
