import { expect } from 'chai'
import sinon from 'sinon'
import { createContainer, probes, registerGracefulShutdown } from 'winddown'
import { hang, sleep, useTimeline } from '../support/parts.mjs'

describe('health', () => {
  const { log, note, tick, finish } = useTimeline()

  async function started(fieldsByName) {
    const container = createContainer()
    for (const [name, fields] of Object.entries(fieldsByName)) {
      container.register(name, { create: () => ({ name }), ...fields })
    }
    await container.start()
    return container
  }
  const ask = (probe) =>
    new Promise((resolve) => {
      let status
      probe({}, { writeHead: (code) => (status = code), end: (body) => resolve([status, body]) })
    })
  const adapter = (check) => ({ stage: 'database', attach: () => ({ dispose() {}, check }) })

  it('fails a check that throws, returns false or takes over 2 s, and no other', async () => {
    let signal
    const container = await started({
      fine: { check: ({ name }) => sleep(5).then(() => name === 'fine' && undefined) },
      throws: { check: () => expect.fail('down') },
      no: { check: async () => false },
      slow: { check: (_, context) => ((signal = context.signal), hang()) },
      adapted: { adapter: adapter(() => false) },
      own: { adapter: adapter(() => false), check: () => 0 },
      unchecked: { adapter: adapter(() => false), check: false },
      plain: {},
    })
    const { ok, ready, components } = await finish(container.health())
    const rows = components.map((it) => `${it.name} ${it.ok} ${it.durationMs} ${it.error?.message}`)
    expect([ok, ready, signal.aborted]).to.deep.equal([false, false, true])
    expect(rows).to.have.members([
      'fine true 5 undefined',
      'throws false 0 down',
      "no false 0 The check of 'no' returned false.",
      "slow false 2000 The check of 'slow' took over 2000 ms.",
      "adapted false 0 The check of 'adapted' returned false.",
      'own true 0 undefined',
    ])
  })

  it('is ready once every check has passed, and then only a critical one takes that away', async () => {
    const [db, disk] = [sinon.stub().returns(false), sinon.stub()]
    const container = await started({ db: { check: db }, disk: { check: disk, critical: true } })
    container.on('component:health', ({ name, ok }) => note(`${name} ${ok}`))
    const next = async (check, passes) => {
      check.returns(passes)
      await tick(1000)
      const [{ ok, ready }, [status]] = [
        await container.health(),
        await ask(probes(container).readiness),
      ]
      return `${ok} ${ready} ${status}`
    }
    expect(await next(db, false)).to.equal('false false 503')
    expect(await next(db, true)).to.equal('true true 200')
    expect(await next(db, false)).to.equal('false true 200')
    expect(await next(disk, false)).to.equal('false false 503')
    expect(await next(disk, true)).to.equal('false true 200')
    expect(log.filter((line) => line.includes('db'))).to.deep.equal([
      '1000 db false',
      '2000 db true',
      '3000 db false',
    ])
  })

  it('runs each check at most once a second under 10,000 probes a second, and never unasked', async () => {
    const check = sinon.spy(() => sleep(5))
    const container = await started({ db: { check, critical: true } })
    const { readiness, health, liveness } = probes(container)
    await tick(5000)
    await ask(liveness)
    expect(check.callCount).to.equal(0)
    const answers = []
    for (let ms = 0; ms < 3000; ms += 20) {
      for (let i = 0; i < 100; i++) answers.push(ask(readiness), ask(health))
      await tick(20)
    }
    expect(new Set((await Promise.all(answers)).map(([status]) => status))).to.deep.equal(
      new Set([200]),
    )
    expect(check.callCount).to.equal(3)
  })

  it('piles nothing up behind a frozen server, and keeps readiness from waiting for it', async () => {
    let thaw
    const check = sinon.stub()
    check.onSecondCall().returns(new Promise((resolve) => (thaw = resolve)))
    const container = await started({ db: { check } })
    await container.health()
    for (let second = 0; second < 30; second++) {
      await tick(1000)
      void container.health()
      expect(await ask(probes(container).readiness)).to.deep.equal([200, 'running'])
    }
    expect([check.callCount, (await container.health()).ok]).to.deep.equal([2, false])
    thaw()
    await tick(0)
    expect((await container.health()).ok).to.equal(true)
  })

  it('lets go of a check when the shutdown begins, and runs none after', async () => {
    const check = sinon.spy(hang)
    const container = await started({ db: { check, dispose: () => sleep(10) } })
    const [health, readiness] = [container.health(), ask(probes(container).readiness)]
    const done = container.dispose()
    expect([await health, await readiness]).to.deep.equal([
      { ok: false, ready: false, components: [] },
      [503, 'stopping'],
    ])
    await container.health()
    await finish(done)
    expect([check.callCount, check.args[0][1].signal.aborted, log]).to.deep.equal([
      1,
      true,
      ['10 done'],
    ])
  })

  it('serves names and states, but no error text', async () => {
    const container = await started({ db: { check: () => expect.fail('password=hunter2') } })
    const { health, readiness } = probes(container)
    const [status, body] = await ask(health)
    expect([status, JSON.parse(body)]).to.deep.equal([
      503,
      {
        ok: false,
        ready: false,
        state: 'running',
        components: [{ name: 'db', ok: false, durationMs: 0 }],
      },
    ])
    expect(await ask(readiness)).to.deep.equal([503, 'unhealthy'])
  })

  it("covers the one-call API's resources", async () => {
    const check = sinon.stub().returns(false)
    const resources = { db: { value: {}, adapter: adapter(check) } }
    const { probes, unregister } = registerGracefulShutdown({ resources, logger: false })
    unregister()
    expect(await ask(probes.readiness)).to.deep.equal([503, 'unhealthy'])
    check.returns(true)
    await tick(1000)
    expect(await ask(probes.readiness)).to.deep.equal([200, 'running'])
  })
})
