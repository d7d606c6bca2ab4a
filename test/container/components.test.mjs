import { expect } from 'chai'
import sinon from 'sinon'
import { asFunction, asValue, createContainer, define } from 'winddown'
import { rejection, thrown } from '../support/parts.mjs'

describe('components', () => {
  let log
  beforeEach(() => (log = []))
  const closes = (label) => () => void log.push(label)

  async function life(definitions) {
    const container = createContainer().register(definitions)
    await container.start()
    await container.dispose()
    return container
  }

  it('closes a value that nothing resolved or started, even a falsy one', async () => {
    const dispose = (value) => log.push(value)
    await createContainer()
      .register({ a: { value: 0, dispose }, b: { value: 0, dispose } })
      .register('c', { value: undefined, dispose })
      .dispose()
    expect(log).to.deep.equal([0, 0, undefined])
  })

  it('falls back on the dispose symbols for what create made, and guesses nothing else', async () => {
    const given = { [Symbol.dispose]: closes('given') }
    await life({
      both: {
        create: () => ({ [Symbol.asyncDispose]: closes('async'), [Symbol.dispose]: closes('no') }),
      },
      sync: { create: () => ({ [Symbol.dispose]: closes('sync') }) },
      named: { create: () => ({ close: closes('no'), dispose: closes('no'), end: closes('no') }) },
      given: { value: given },
      passedOn: { dependsOn: ['given'], create: (deps) => deps.given },
    })
    expect(log).to.deep.equal(['async', 'sync'])
  })

  it('takes an instance that throws for every key that it does not have', async () => {
    const get = (target, key) => (key in target || key === 'then' ? target[key] : expect.fail())
    const container = createContainer().register('env', {
      create: () => new Proxy({ port: 1 }, { get }),
    })
    await container.start()
    expect(container.resolve('env').port).to.equal(1)
  })

  it("keeps a definition's instance when the cache is cleared", () => {
    const container = createContainer().register('db', { create: () => ({}) })
    const db = container.resolve('db')
    container.cache.clear()
    expect([container.cache.delete('db'), container.resolve('db') === db]).to.deep.equal([
      false,
      true,
    ])
  })

  it('awaits its hooks when the global Promise has been replaced', async () => {
    const start = async (db) => (db.isOpen = await Promise.resolve(true))
    const container = createContainer().register({
      db: { create: async () => ({}), start },
      app: { dependsOn: ['db'], create: ({ db }) => db.isOpen },
    })
    const Native = Promise
    globalThis.Promise = class extends Native {}
    await container.start().finally(() => (globalThis.Promise = Native))
    expect(container.resolve('app')).to.equal(true)
  })

  it('takes symbols as names, and has methods that need no this', async () => {
    const name = Symbol('db')
    const { register, start, resolve, plan } = createContainer()
    register({ [name]: { create: () => 1, dispose() {} } })
    register('user', { dependsOn: [name], create: (deps) => deps[name] + 1 })
    await start()
    expect([resolve('user'), plan()]).to.deep.equal([2, [['Symbol(db)']]])
  })

  it('can be defined once, and registered on several containers', () => {
    const counter = define({ dependsOn: ['start'], create: ({ start }) => ({ n: start }) })
    const build = (start) => createContainer().register({ start: { value: start }, counter })
    expect([build(1).cradle.counter, build(2).cradle.counter]).to.deep.equal([{ n: 1 }, { n: 2 }])
  })

  it('learns an edge from a create that resolves through the container', async () => {
    const container = createContainer().register({
      db: { create: () => ({}), dispose: closes('db'), stage: 'server', lazy: true },
      app: { create: () => ({ db: container.cradle.db }), dispose: closes('app'), stage: 'cache' },
    })
    await container.start()
    await container.dispose()
    expect(log).to.deep.equal(['app', 'db'])
  })

  describe('registered again', () => {
    it('lose their whole definition', async () => {
      const container = createContainer()
        .register('db', { create: closes('built'), dependsOn: ['gone'], dispose: closes('old') })
        .register('db', { value: 'fake' })
      await container.start()
      expect(container.resolve('db')).to.equal('fake')
      await container.dispose()
      expect(log).to.deep.equal([])
    })

    it('still have a replaced value closed, after the dependents of its name', async () => {
      const container = createContainer()
      for (const n of [1, 2]) container.register('db', { value: {}, dispose: closes(`db ${n}`) })
      container.register('db', asValue({}))
      container.register('app', { dependsOn: ['db'], create: () => ({}), dispose: closes('app') })
      await container.start()
      await container.dispose()
      expect(log).to.deep.equal(['app', 'db 2', 'db 1'])
    })

    it('use the new hook for the same value', async () => {
      const value = {}
      await createContainer()
        .register('db', { value, dispose: closes('old') })
        .register('db', { value, dispose: closes('new') })
        .dispose()
      expect(log).to.deep.equal(['new'])
    })

    it('are refused once built, and then nothing of that call is registered', () => {
      for (const built of [{ create: () => 1 }, { value: 1 }, asFunction(() => 1).singleton()]) {
        const container = createContainer().register('a', built)
        container.resolve('a')
        const error = thrown(() => container.register({ b: { value: 2 }, a: { value: 2 } }))
        expect([error.code, container.hasRegistration('b')]).to.deep.equal(['ALREADY_BUILT', false])
      }
    })
  })

  describe('that share an object', () => {
    it('close it once, after the dependents and before the dependencies of both', async () => {
      const value = {}
      await life({
        a: { value, dispose: closes('shared') },
        b: { value, dispose: closes('shared'), closesBefore: ['below'] },
        above: {
          create: () => ({}),
          dependsOn: ['b'],
          dispose: closes('above'),
          stage: 'database',
        },
        below: { value: {}, dispose: closes('below'), stage: 'server' },
      })
      expect(log).to.deep.equal(['above', 'shared', 'below'])
    })

    it('prefer an adapter to a hook, and keep the stage that either gives', async () => {
      const [server, db] = [{}, {}]
      const adapter = { stage: 'server', attach: () => ({ dispose: closes('adapter') }) }
      await life({
        db: { value: db, dispose: closes('db') },
        pool: { value: db, dispose: closes('pool'), stage: 'database' },
        redis: { value: {}, dispose: closes('redis'), stage: 'cache' },
        app: { value: server, dispose: closes('hook') },
        server: { value: server, adapter },
      })
      expect(log).to.deep.equal(['adapter', 'redis', 'db'])
    })

    it('prefer a hook that is spelt out to the dispose symbol', async () => {
      await life({
        a: { create: () => ({ [Symbol.dispose]: closes('symbol') }) },
        b: { dependsOn: ['a'], create: ({ a }) => a, dispose: closes('hook') },
      })
      expect(log).to.deep.equal(['hook'])
    })
  })

  describe('that are transient', () => {
    const transient = (dependsOn, create) => ({ lifetime: 'transient', dependsOn, create })

    it('are built for each use, each with dependencies of its own', () => {
      let serial = 0
      const container = createContainer().register({
        db: { create: () => ({}) },
        id: transient([], () => ++serial),
        repo: transient(['db'], (deps) => deps),
        job: transient(['id'], ({ id }) => id),
      })
      const repos = [1, 2, 3].map(() => container.resolve('repo'))
      for (const repo of repos.slice(0, 2)) repo.db = 'changed'
      expect(container.resolve('repo').db).to.equal(container.resolve('db'))
      expect([container.cradle.job, container.cradle.job]).to.deep.equal([1, 2])
    })

    it('see a dependency that is registered again', () => {
      const container = createContainer().register({
        n: asValue(1),
        t: transient(['n'], ({ n }) => n),
      })
      const first = container.resolve('t')
      expect([first, container.register('n', asValue(2)).resolve('t')]).to.deep.equal([1, 2])
    })

    it('may be async, for resolveAsync and for dependents', async () => {
      let serial = 0
      const container = createContainer().register({
        id: transient([], () => Promise.resolve(++serial)),
        pair: transient(['id'], async ({ id }) => [id]),
        app: { dependsOn: ['pair'], create: ({ pair }) => pair },
      })
      await container.start()
      expect([container.cradle.app, await container.resolveAsync('pair')]).to.deep.equal([[1], [2]])
      expect(thrown(() => container.resolve('id')).code).to.equal('NOT_READY')
    })

    it('pass order on', async () => {
      await life({
        db: { value: {}, dispose: closes('db'), stage: 'worker' },
        repo: transient(['db'], () => ({})),
        app: { dependsOn: ['repo'], create: () => ({}), dispose: closes('app'), stage: 'cache' },
      })
      expect(log).to.deep.equal(['app', 'db'])
    })
  })

  it('closes an instance that its adapter refused, but never hands it out', async () => {
    const adapter = { stage: 'server', attach: sinon.stub().throws(new Error('wrong kind')) }
    const create = () => ({ [Symbol.dispose]: closes('closed') })
    const container = createContainer().register('a', { create, adapter })
    for (let i = 0; i < 2; i++) expect(() => container.resolve('a')).to.throw('wrong kind')
    expect((await rejection(container.start())).message).to.include('wrong kind')
    expect(log).to.deep.equal(['closed'])
  })
})
