import { expect } from 'chai'
import sinon from 'sinon'
import { createContainer, formatReport, StartError } from 'winddown'
import { hang, rejection, sleep, useTimeline } from '../support/parts.mjs'

describe('a slow or failing start-up', () => {
  const { log, note, part, tick, finish } = useTimeline()
  const refused = new Error('connect ECONNREFUSED')
  const failsUntil = (ms) => async () => {
    if (performance.now() < ms) throw refused
  }

  /** Numbers its instances, and logs when each is made and closed. */
  function numbered(fields) {
    let made = 0
    return {
      create: () => (note(`create ${++made}`), { id: made }),
      dispose: ({ id }) => note(`close ${id}`),
      ...fields,
    }
  }

  beforeEach(() => sinon.stub(Math, 'random').returns(0))
  afterEach(() => Math.random.restore())

  describe('at startTimeoutMs', () => {
    it('fails after 120 s, names what it waited for, and closes what was built', async () => {
      const start = (_, { signal }) => new Promise((end) => (signal.onabort = end))
      const container = createContainer().register({
        app: part('app', { dependsOn: ['redis'] }),
        redis: part('redis', { start }),
      })
      const error = await finish(container.start())
      expect(log).to.deep.equal(['120000 redis', '120000 done'])
      expect(error)
        .to.be.instanceOf(StartError)
        .and.deep.include({ path: ['app', 'redis'] })
      expect(error.message).to.include("Still waiting for start of 'redis'")
      expect(error.cause.code).to.equal('TIMED_OUT')
    })

    it('goes on with Infinity', async () => {
      const container = createContainer({ startTimeoutMs: Infinity })
      await finish(container.register('a', { create: () => sleep(200_000) }).start())
      expect([log, container.state]).to.deep.equal([['200000 done'], 'running'])
    })

    it("waits for a hook that ignores its signal only for the component's timeoutMs", async () => {
      const container = createContainer({ startTimeoutMs: 1000 }).register({
        redis: part('redis', { start: hang, timeoutMs: 500 }),
        late: part('late', { create: () => sleep(9000), timeoutMs: 200 }),
      })
      void container.resolveAsync('redis').catch(() => {})
      void container.track(sleep(2000))
      await finish(container.start())
      expect(log).to.deep.equal(['2000 redis', '2000 done', '9000 late'])
      const gaveUp = container.report.waits.filter(({ error }) => error).map((wait) => wait.for)
      expect(gaveUp).to.deep.equal(["create of 'late'", "start of 'redis'"])
    })
  })

  describe('with retry', () => {
    it('closes each failed try, and begins from create after a growing delay', async () => {
      const container = createContainer().register({
        db: numbered({ start: failsUntil(1000), retry: true }),
        app: { dependsOn: ['db'], create: ({ db }) => note(`app has ${db.id}`) },
      })
      await finish(container.start())
      await container.dispose()
      expect(log).to.deep.equal([
        ...[0, 250, 750].flatMap((ms, i) => [`${ms} create ${i + 1}`, `${ms} close ${i + 1}`]),
        '1750 create 4',
        '1750 app has 4',
        '1750 done',
        '1750 close 4',
      ])
    })

    it('adds jitter, and stops growing at ten times the first delay', async () => {
      Math.random.returns(0.5)
      const retry = { attempts: 7, delayMs: 100 }
      const container = createContainer().register('db', { create: failsUntil(Infinity), retry })
      const delays = []
      container.on('component:retrying', ({ delayMs }) => delays.push(delayMs))
      expect((await finish(container.start())).cause).to.equal(refused)
      expect(delays).to.deep.equal([125, 250, 500, 1000, 1250, 1250])
    })

    it('repeats only the start of a value, or of what was handed out already', async () => {
      const start = (instance) => (note(`start ${instance.id}`), failsUntil(1)())
      const container = createContainer().register({
        given: numbered({ create: undefined, value: { id: 0 }, start, retry: true }),
        taken: numbered({ start, retry: true }),
      })
      container.resolve('taken')
      await finish(container.start())
      expect(log.slice(1)).to.deep.equal([
        '0 start 0',
        '0 start 1',
        '250 start 0',
        '250 start 1',
        '250 done',
      ])
    })

    it('keeps an instance that something was built on while it started', async () => {
      const start = () => (container.resolve('repo'), failsUntil(1)())
      const container = createContainer().register({
        db: numbered({ start, retry: true }),
        repo: { dependsOn: ['db'], create: ({ db }) => ({ db }) },
      })
      await finish(container.start())
      expect(log).to.deep.equal(['0 create 1', '250 done'])
    })

    const holders = {
      'a transient': (container) => container.resolve('query'),
      'a scope': (container) => container.createScope().resolve('tx'),
      'the caller': (container) => container.resolve('db'),
    }
    for (const [holder, take] of Object.entries(holders)) {
      it(`keeps an instance that ${holder} took while it started`, async () => {
        const container = createContainer().register({
          db: numbered({ start: () => sleep(10).then(failsUntil(20)), retry: true }),
          query: { lifetime: 'transient', dependsOn: ['db'], create: ({ db }) => db },
          tx: { lifetime: 'scoped', dependsOn: ['db'], create: ({ db }) => db },
        })
        const started = container.start()
        const taken = take(container)
        await finish(started)
        expect([container.resolve('db'), log]).to.deep.equal([taken, ['0 create 1', '270 done']])
      })
    }

    it('leaves open an object that create only passed on', async () => {
      const container = createContainer().register({
        pool: numbered(),
        schema: numbered({
          dependsOn: ['pool'],
          create: ({ pool }) => pool,
          start: failsUntil(1),
          retry: true,
        }),
      })
      await finish(container.start())
      expect(log).to.deep.equal(['0 create 1', '250 done'])
    })

    it('hands out no instance that it is closing', async () => {
      const db = { create: () => ({}), start: failsUntil(1), dispose: () => sleep(50), retry: true }
      const container = createContainer().register({ db })
      const started = container.start()
      await tick(10)
      expect(() => container.resolve('db')).to.throw(refused)
      await finish(started)
    })

    it('says every 3 s what it waits for, and fails at the limit with the last error', async () => {
      const lines = []
      const write = (line) => lines.push(line.split('\n')[0])
      const logger = { info: write, warn: write, error: write }
      const container = createContainer({ startTimeoutMs: 7000, logger })
      container.register('db', { value: {}, start: failsUntil(Infinity), retry: true })
      const error = await finish(container.start())
      expect(lines.slice(0, 4)).to.deep.equal([
        'winddown: db failed to start, and is tried again',
        'winddown: After 3.0 s, waiting for db: start, try 5, after: connect ECONNREFUSED',
        'winddown: After 6.0 s, waiting for db: start, try 6, after: connect ECONNREFUSED',
        'winddown: Start-up failed after 7.0 s',
      ])
      expect([log, error.component, error.cause.cause]).to.deep.equal([
        ['7000 done'],
        'db',
        refused,
      ])
    })

    it('tells the reasons inside an error that has no message', async () => {
      const refusals = ['::1', '127.0.0.1'].map((host) => new Error(`${host} refused`))
      const container = createContainer({ startTimeoutMs: 4000 }).register('db', {
        retry: true,
        create: () => Promise.reject(new AggregateError(refusals)),
      })
      const details = []
      container.on('start:waiting', ({ pending }) => details.push(pending[0].detail))
      const { message } = await finish(rejection(container.start()))
      for (const text of [details[0], message]) {
        expect(text).to.match(/: ::1 refused, 127\.0\.0\.1 refused$/)
      }
    })

    it('ends at once when a shutdown comes between tries', async () => {
      const container = createContainer()
      container.register('db', numbered({ start: failsUntil(Infinity), retry: true }))
      const started = rejection(container.start())
      await tick(100)
      expect(await finish(container.dispose())).to.equal(undefined)
      expect(log).to.deep.equal(['0 create 1', '0 close 1', '100 done'])
      expect((await started).code).to.equal('START_INTERRUPTED')
    })

    it("takes an adapter's fail for the end of the try, not of the container", async () => {
      const fails = []
      const attach = (_, { fail }) => (fails.push(fail), { dispose: () => fail(refused) })
      const start = ({ id }) => id === 1 && fails[0](refused)
      const adapter = { stage: 'queue', attach }
      const container = createContainer()
      container.register('broker', numbered({ start, adapter, retry: true }))
      await finish(container.start())
      fails[0](refused)
      expect([container.state, container.resolve('broker')]).to.deep.equal(['running', { id: 2 }])
      fails[1](refused)
      expect(container.state).to.equal('stopping')
    })

    it('does not repeat a mistake in the wiring', async () => {
      const adapter = { stage: 'queue', attach() {} }
      const container = createContainer().register('a', numbered({ adapter, retry: true }))
      expect((await finish(container.start())).cause.code).to.equal('INVALID_FIELD')
      expect(log).to.deep.equal(['0 create 1', '0 close 1', '0 done'])
    })

    it('holds a lazy component to the same limit', async () => {
      const container = createContainer({ startTimeoutMs: 600 })
      container.register('db', { create: failsUntil(Infinity), retry: true, lazy: true })
      expect(await finish(container.resolveAsync('db'))).to.equal(refused)
      expect([log, container.state]).to.deep.equal([['750 done'], 'idle'])
    })
  })

  it('begins from create when resolveAsync is called again', async () => {
    const container = createContainer().register('db', numbered({ start: failsUntil(1) }))
    expect(await rejection(container.resolveAsync('db'))).to.equal(refused)
    await tick(1)
    expect(await container.resolveAsync('db')).to.deep.equal({ id: 2 })
    expect(log).to.deep.equal(['0 create 1', '0 close 1', '1 create 2'])
  })

  it('is reported as a waterfall', async () => {
    const container = createContainer().register({
      db: { value: {}, start: failsUntil(100), retry: true },
      cache: { create: () => sleep(50) },
      app: { dependsOn: ['db', 'cache'], create: () => sleep(250) },
    })
    expect(container.startReport).to.equal(undefined)
    await finish(container.start())
    expect(container.startReport.components.at(-1)).to.deep.equal({
      name: 'app',
      status: 'started',
      startMs: 250,
      durationMs: 250,
      attempts: 1,
    })
    expect(formatReport(container.startReport).split('\n')).to.deep.equal([
      'Start-up: done, 3 components in 500 ms',
      'tries  component  status       time',
      `    2  db         started    250 ms * ${'█'.repeat(21)}`,
      `    1  cache      started     50 ms   ${'░'.repeat(4)}`,
      `    1  app        started    250 ms * ${' '.repeat(21)}${'█'.repeat(21)}`,
      '* set the total',
    ])
  })
})
