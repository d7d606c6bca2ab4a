import { expect } from 'chai'
import { createContainer, toMermaid } from 'winddown'
import { hang, rejection, sleep, statuses, useTimeline } from '../support/parts.mjs'

describe('run', () => {
  const { log, note, part, tick, finish } = useTimeline()
  const untilAborted = (signal) => new Promise((resolve) => (signal.onabort = resolve))

  async function service(job) {
    const container = createContainer().register({
      http: part('http', { stage: 'server', close: () => sleep(10) }),
      db: part('db'),
      job: { dependsOn: ['db'], ...job },
    })
    await container.start()
    return container
  }

  it('gets its dependencies, and at its turn is aborted, awaited and then disposed', async () => {
    const container = await service({
      async run({ db }, { signal, track }) {
        note(`run on ${db.name}`)
        await untilAborted(signal)
        note('aborted')
        void track(sleep(20))
        await sleep(5)
      },
      dispose: () => note('job'),
    })
    expect(container.plan()).to.deep.equal([['http'], ['job'], ['db']])
    expect(await finish(container.dispose())).to.equal(undefined)
    expect(log).to.deep.equal(['0 run on db', '0 http', '10 aborted', '15 job', '30 db', '30 done'])
  })

  it('may end by throwing its abort, or by returning early', async () => {
    const throwing = (_, { signal }) => untilAborted(signal).then(() => signal.throwIfAborted())
    for (const run of [throwing, () => {}]) {
      const container = await service({ run })
      await tick(100)
      expect(container.state).to.equal('running')
      expect(await finish(container.dispose())).to.equal(undefined)
    }
  })

  it('fails the container when it throws, after a full drain', async () => {
    const error = new Error('lost the lease')
    const container = await service({ run: () => sleep(5).then(() => Promise.reject(error)) })
    await tick(15)
    expect(log).to.deep.equal(['5 http', '15 db'])
    expect(container.report).to.include({ ok: false, reason: 'job failed', error })
    expect(statuses(container.report)).to.include('job disposed')
  })

  it('fails a shutdown in which it throws something else than the abort', async () => {
    const error = new Error('could not commit')
    const run = (_, { signal }) => untilAborted(signal).then(() => Promise.reject(error))
    expect((await finish((await service({ run })).dispose())).errors).to.deep.equal([error])
  })

  it('cuts the start short if it throws at once', async () => {
    const error = await finish(service({ run: () => expect.fail('typo') }))
    expect([error.code, error.cause.message]).to.deep.equal(['START_INTERRUPTED', 'typo'])
  })

  it('is disposed all the same when it ignores its signal', async () => {
    const container = await service({ run: hang, dispose: () => note('job'), timeoutMs: 100 })
    await finish(container.dispose())
    expect(log).to.have.members(['0 http', '110 job', '110 db', '110 done'])
    expect(statuses(container.report)).to.include('job timed-out')
  })

  it('may await dispose()', async () => {
    const container = await service({ run: () => sleep(5).then(() => container.dispose()) })
    await tick(15)
    expect([log, container.report.ok]).to.deep.equal([['5 http', '15 db'], true])
  })

  for (const everyMs of [undefined, 10]) {
    it(`may begin the shutdown before its first await, with everyMs ${everyMs}`, async () => {
      const container = createContainer().register('job', {
        lazy: true,
        everyMs,
        async run() {
          void container.dispose()
          await sleep(5)
          note('ended')
        },
      })
      await container.resolveAsync('job')
      await finish(container.dispose())
      expect(log).to.deep.equal(['5 ended', '5 done'])
    })
  }

  it('ends before an object that it shares with another name is closed', async () => {
    const run = (_, { signal }) => untilAborted(signal).then(() => note('ended'))
    await finish((await service({ create: ({ db }) => db, run })).dispose())
    expect(log).to.deep.equal(['0 http', '10 ended', '10 db', '10 done'])
  })

  it('shows in the plan before the start, and in the diagram', () => {
    const job = { run() {}, everyMs: 500, retry: true, critical: true }
    const container = createContainer().register({ job, kept: { value: {}, run() {} } })
    expect(container.plan()).to.deep.equal([['job', 'kept']])
    expect(toMermaid(container)).to.include(
      '["job<br/>runs every 500 ms<br/>retries<br/>critical"]',
    )
  })

  describe('with everyMs', () => {
    it('is called at once and after each call, and its last call is finished', async () => {
      const run = () => (note('begin'), sleep(30).then(() => note('end')))
      const container = await service({ run, everyMs: 100 })
      await tick(135)
      await finish(container.dispose())
      expect(log).to.deep.equal([
        '0 begin',
        '30 end',
        '130 begin',
        '135 http',
        '160 end',
        '160 db',
        '160 done',
      ])
    })

    it('closes at once between calls, and leaves no timer', async () => {
      const container = await service({ run() {}, everyMs: 60_000 })
      await finish(container.dispose())
      expect([log.at(-1), performance.now()]).to.deep.equal(['10 done', 10])
    })

    it('warns of a call that throws, and is unhealthy until one succeeds', async () => {
      const error = new Error('deadlock')
      const run = async () => performance.now() === 100 && Promise.reject(error)
      const container = await service({ run, everyMs: 100 })
      container.on('warning', (warning) => note(`${warning.name}: ${warning.error.message}`))
      await tick(100)
      expect(await container.health()).to.deep.equal({
        ok: false,
        ready: true,
        components: [{ name: 'job', ok: false, durationMs: 0, error }],
      })
      await tick(100)
      expect([(await container.health()).ok, log]).to.deep.equal([true, ['100 job: deadlock']])
      expect(await finish(container.dispose())).to.equal(undefined)
    })
  })
})

describe('container.fail', () => {
  const { log, part, finish } = useTimeline()

  it('begins a shutdown that is not ok, and names the cause', async () => {
    const container = createContainer().register('db', part('db'))
    await container.start()
    const { fail } = container
    fail(new Error('disk full'))
    const error = await finish(rejection(container.dispose()))
    expect([log[0], error.message]).to.deep.equal([
      '0 db',
      "The shutdown was not clean: it failed with 'disk full'.",
    ])
  })

  it("is only a warning from a request's own component", async () => {
    const attach = (_, { fail }) => (fail(new Error('reset')), { dispose() {} })
    const adapter = { stage: 'database', attach }
    const container = createContainer().register('tx', { lifetime: 'scoped', create() {}, adapter })
    container.on('warning', ({ error }) => log.push(error.message))
    container.createScope().resolve('tx')
    expect([container.state, log]).to.deep.equal(['idle', ['reset']])
  })
})
