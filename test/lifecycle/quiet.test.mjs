import { EventEmitter, once } from 'node:events'
import { readFile } from 'node:fs/promises'
import http from 'node:http'
import { expect } from 'chai'
import { createContainer, formatReport } from 'winddown'
import { sleep } from '../support/parts.mjs'

describe('the wait for quiet', () => {
  const log = []
  const arrivals = new EventEmitter()
  const timers = []
  let upstream, url

  before(async () => {
    upstream = http.createServer((request, response) => arrivals.emit('request', response))
    await once(upstream.listen(0, '127.0.0.1'), 'listening')
    url = `http://127.0.0.1:${upstream.address().port}/secret?token=1`
  })
  afterEach(async () => {
    log.length = 0
    timers.splice(0).forEach((timer) => clearTimeout(timer))
    upstream.closeAllConnections()
    await sleep(5)
  })
  after(() => upstream.close())

  /** A server with an adapter, whose context is `source`, and a database behind it. */
  async function service({ start, close, busy, ...options } = {}) {
    let source
    const attach = (_, context) => ((source = context), { dispose: () => close?.() })
    const db = { stage: 'database', attach: () => ({ busy, dispose: () => log.push('db') }) }
    const container = createContainer({ quietMs: 200, ...options })
      .register('api', { value: {}, start, adapter: { stage: 'server', attach } })
      .register('db', { value: {}, adapter: db })
    await container.start()
    const handle = (work) => (source.noteWork(), void work(), source.noteWork())
    return { container, handle }
  }
  const later = (ms) => () => timers.push(setTimeout(() => log.push('stored'), ms))
  const waits = ({ report }) => (report.waits ?? []).map((wait) => wait.for).join()

  const CLIENTS = {
    fetch: () => fetch(url).then((reply) => reply.text()),
    http: () =>
      new Promise((resolve, reject) => {
        http.get(url, (reply) => reply.resume().on('close', resolve)).on('error', reject)
      }),
  }
  for (const [client, call] of Object.entries(CLIENTS)) {
    /** Resolves with the upstream's reply, for the test to write. */
    const begin = async () => {
      call().then(
        () => log.push('stored'),
        () => {},
      )
      return (await once(arrivals, 'request'))[0]
    }

    it(`covers the whole reply to a ${client} call, with no source at all`, async () => {
      const container = createContainer().register('db', {
        value: {},
        dispose: () => log.push('db'),
      })
      const reply = await begin()
      reply.write('half')
      const done = container.dispose()
      await sleep(30)
      reply.end()
      await done
      expect(log).to.deep.equal(['stored', 'db'])
      expect(container.report.cut).to.equal(undefined)
      expect(waits(container)).to.include('background work: GET 127.0.0.1:')
    })

    it(`gives a ${client} call a third of the deadline, then lists it as cut`, async () => {
      const { container } = await service({ timeoutMs: 300 })
      await begin()
      await container.dispose()
      expect(container.report.cut).to.have.length(1)
      const text = formatReport(container.report)
      expect(text)
        .to.include('Cut: GET 127.0.0.1:')
        .and.not.match(/clean|secret|token/)
    })

    it(`does not count an event stream read by ${client}`, async () => {
      const { container } = await service()
      const reply = await begin()
      reply.writeHead(200, { 'Content-Type': 'text/event-stream; charset=utf-8' }).write(':\n\n')
      await container.dispose()
      expect([log, container.report.cut]).to.deep.equal([['db'], undefined])
    })

    it(`waits a moment for a ${client} call that a hook sends off`, async () => {
      let reply
      const dispose = async () => void (reply = await begin())
      const container = createContainer().register('metrics', { value: {}, dispose })
      container.on('component:disposed', () => setTimeout(() => reply.end(), 20))
      await container.dispose()
      expect([container.report.cut, reply.writableEnded]).to.deep.equal([undefined, true])
    })
  }

  it('is skipped with quietMs: 0, but a call in flight is still listed', async () => {
    const { container, handle } = await service({ quietMs: 0 })
    handle(later(500))
    CLIENTS.fetch().catch(() => {})
    await once(arrivals, 'request')
    await container.dispose()
    expect(log).to.deep.equal(['db'])
    expect(container.report.cut[0]).to.match(/^GET .* still in flight/)
  })

  for (const [stage, cut] of [
    ['telemetry', 0],
    ['cache', 1],
  ]) {
    it(`does not wait for a telemetry export, and lists ${cut} beside a ${stage} stage`, async () => {
      const container = createContainer({ timeoutMs: 300 })
      container.register('last', { value: {}, stage, dispose() {} })
      fetch(new URL('/v1/traces', url), { method: 'POST' }).catch(() => {})
      await once(arrivals, 'request')
      await container.dispose()
      expect(waits(container)).not.to.include('background work')
      expect(container.report.cut ?? []).to.have.length(cut)
    })
  }

  it('is not stalled by a fake clock that leaves no mark', async () => {
    const { container, handle } = await service()
    handle(() => {})
    const real = setTimeout
    globalThis.setTimeout = () => real(() => {}, 0)
    await container.dispose().finally(() => (globalThis.setTimeout = real))
    expect(log).to.deep.equal(['db'])
  })

  it('covers file reads', async () => {
    const read = async () => {
      for (let i = 0; i < 20; i++) await readFile(import.meta.filename)
      log.push('stored')
    }
    const { container } = await service({ close: () => void read() })
    await container.dispose()
    expect(log).to.deep.equal(['stored', 'db'])
  })

  it('asks the adapters', async () => {
    const { container } = await service({ busy: () => log.length === 0 })
    later(30)()
    await container.dispose()
    expect([log, waits(container)]).to.deep.equal([
      ['stored', 'db'],
      "background work: work on 'db'",
    ])
  })

  it('asks a source that is itself waiting for quiet', async () => {
    const attach = (_, { quiet }) => ({
      busy: () => log.length === 0,
      dispose: () => quiet().then(() => log.push('app')),
    })
    const app = { value: {}, adapter: { stage: 'server', attach } }
    later(30)()
    await createContainer().register({ app }).dispose()
    expect(log).to.deep.equal(['stored', 'app'])
  })

  it('begins again after work that was tracked meanwhile', async () => {
    const { container, handle } = await service()
    handle(() => sleep(20).then(() => void container.track(sleep(1).then(later(30)))))
    await container.dispose()
    expect(log).to.deep.equal(['stored', 'db'])
  })

  it("never holds a scope's dispose", async () => {
    const { container } = await service({ busy: () => true, timeoutMs: 150 })
    const scope = container.createScope()
    scope.register('unit', { value: {}, dispose: () => log.push('unit') })
    const closed = scope.dispose()
    expect(log).to.deep.equal(['unit'])
    await Promise.all([closed, container.dispose()])
  })

  describe('and timers', () => {
    const standing = () => void timers.push(setInterval(() => {}, 60_000))

    async function expectStored({ container }) {
      await container.dispose()
      expect(log).to.deep.equal(['stored', 'db'])
    }

    it("waits for a handler's", async () => {
      const app = await service({ start: standing })
      app.handle(later(50))
      await expectStored(app)
    })

    it('waits for none of the start-up, nor for its own', async () => {
      const { container, handle } = await service({ start: standing, close: () => sleep(5) })
      handle(() => {})
      await container.dispose()
      expect(waits(container)).to.equal('')
    })

    it('waits for none in a service that has had no work', async () => {
      const { container } = await service()
      later(500)()
      await container.dispose()
      expect([log, waits(container)]).to.deep.equal([['db'], ''])
    })

    it('waits no longer than quietMs after the last request', async () => {
      const { container, handle } = await service({ quietMs: 30 })
      handle(later(20_000))
      await container.dispose()
      expect([log, container.report.cut]).to.deep.equal([['db'], undefined])
    })

    it('is not misled by a start-up timer that has fired', async () => {
      const app = await service({ start: () => void sleep(5) })
      await sleep(6)
      app.handle(later(50))
      await expectStored(app)
    })

    it('is not misled by one that the teardown clears', async () => {
      const app = await service({ start: standing, close: () => clearInterval(timers[0]) })
      app.handle(later(50))
      await expectStored(app)
    })

    it('is not misled when a draining handler sets one in its place', async () => {
      const close = () => (clearInterval(timers[0]), app.handle(later(50)))
      const app = await service({ start: standing, close })
      await expectStored(app)
    })

    it('does not take the timer of a job during the start-up for a standing one', async () => {
      const attach = (_, { noteWork }) => ({ ready: () => (noteWork(), later(50)()), dispose() {} })
      const container = createContainer({ quietMs: 200 })
        .register('jobs', { value: {}, adapter: { stage: 'worker', attach } })
        .register('db', { value: {}, dispose: () => log.push('db') })
      await container.start()
      await expectStored({ container })
    })

    it('assumes that a source with no adapter has just had work', async () => {
      const container = createContainer({ quietMs: 200 })
        .register('jobs', { value: {}, stage: 'worker', dispose() {} })
        .register('db', { value: {}, dispose: () => log.push('db') })
      await container.start()
      later(50)()
      await expectStored({ container })
    })
  })
})
