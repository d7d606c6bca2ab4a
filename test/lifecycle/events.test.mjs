import { AsyncLocalStorage } from 'node:async_hooks'
import { tracingChannel } from 'node:diagnostics_channel'
import { expect } from 'chai'
import { createContainer } from 'winddown'
import { hang, sleep, thrown, useTimeline } from '../support/parts.mjs'

describe('events', () => {
  const { log, note, part, finish } = useTimeline()

  function listen(container, ...events) {
    for (const event of events) {
      container.on(event, ({ report, error, ...fields }) => {
        note([event, ...Object.values(fields), report?.ok, error?.message].join(' ').trim())
      })
    }
    return container
  }

  it('follow a whole life', async () => {
    const container = createContainer().register('db', {
      create: () => sleep(5),
      dispose: () => sleep(7),
    })
    listen(container, 'starting', 'component:starting', 'component:started', 'started')
    listen(container, 'stopping', 'component:disposing', 'component:disposed', 'stopped')
    await finish(container.start().then(() => container.dispose({ reason: 'deploy' })))
    expect(log).to.deep.equal([
      '0 starting',
      '0 component:starting db',
      '5 component:started db 5',
      '5 started 5',
      '5 stopping deploy',
      '5 component:disposing db 0',
      '12 component:disposed db 0 disposed 7',
      '12 stopped true',
      '12 done',
    ])
  })

  it('carry the error of a failed start', async () => {
    const container = createContainer().register('db', { create: () => expect.fail('no') })
    await finish(listen(container, 'component:started', 'started').start())
    expect(log.slice(0, 2)).to.deep.equal([
      '0 component:started db 0  no',
      "0 started 0  Component 'db' failed to start: no",
    ])
  })

  it("say what a slow shutdown waits for, in the adapter's terms", async () => {
    const adapter = { stage: 'worker', attach: () => ({ dispose: hang, pending: () => '1 job' }) }
    const container = createContainer({ timeoutMs: 5000 }).register('jobs', { value: {}, adapter })
    container.on('waiting', ({ pending }) => note(JSON.stringify(pending)))
    void container.track(sleep(4000))
    const error = await finish(listen(container, 'component:overdue').dispose())
    expect(log).to.deep.equal([
      '3000 [{"name":"jobs","detail":"1 job"},{"name":"1 tracked promise"}]',
      '5000 component:overdue jobs 1 job',
      '5000 done',
    ])
    expect(error.errors[0].message).to.equal("Component 'jobs' did not close in time: 1 job.")
  })

  it('survive listeners that throw or reject, and skip those that were removed', async () => {
    const container = createContainer().register('db', part('db'))
    container.on('stopping', () => expect.fail('sync'))
    container.on('stopping', () => Promise.reject(new Error('async')))
    container.on('stopping', () => note('removed'))()
    await container.start()
    expect(await finish(container.dispose())).to.equal(undefined)
    expect(log).to.deep.equal(['0 db', '0 done'])
  })

  it('refuse an unknown name, and a listener that is no function', () => {
    const { on } = createContainer()
    expect(thrown(() => on('stoped', () => {})).message).to.include("Did you mean 'stopped'?")
    expect(thrown(() => on('stopped')).code).to.equal('INVALID_FIELD')
  })
})

describe('the tracing channel', () => {
  const channel = tracingChannel('winddown')
  const store = new AsyncLocalStorage()
  const log = []
  const subscribers = Object.fromEntries(
    ['start', 'end', 'asyncStart', 'asyncEnd', 'error'].map((event) => [
      event,
      ({ name, hook }) => log.push(`${name} ${hook} ${event}`),
    ]),
  )
  before(() => {
    channel.subscribe(subscribers)
    channel.start.bindStore(store, ({ hook }) => hook)
  })
  after(() => {
    channel.unsubscribe(subscribers)
    channel.start.unbindStore(store)
  })

  it('runs each hook inside it, and keeps a synchronous one synchronous', async () => {
    const container = createContainer().register('db', {
      create: () => store.getStore(),
      start: async () => {},
      dispose: () => Promise.reject(new Error()),
      force() {},
    })
    expect(container.resolve('db')).to.equal('create')
    await container.start()
    await container.dispose().catch(() => {})
    const steps = (hook, ...events) => events.map((event) => `db ${hook} ${event}`)
    expect(log).to.deep.equal([
      ...steps('create', 'start', 'end'),
      ...steps('start', 'start', 'end', 'asyncStart', 'asyncEnd'),
      ...steps('dispose', 'start', 'end', 'error', 'asyncStart', 'asyncEnd'),
      ...steps('force', 'start', 'end'),
    ])
  })
})
