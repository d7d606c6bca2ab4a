import { expect } from 'chai'
import { aliasTo, asClass, asFunction, asValue, createContainer } from 'winddown'
import { rejection, sleep, useTimeline } from '../support/parts.mjs'

describe('awilix resolvers in the graph', () => {
  const time = useTimeline()

  /** A singleton that takes 10 ms to close. */
  const closing = (name, factory = () => ({ name })) =>
    asFunction(factory)
      .singleton()
      .disposer(() => {
        time.note(name)
        return sleep(10)
      })

  async function expectOrder(container, ...names) {
    await time.finish(container.dispose())
    expect(time.log).to.deep.equal([...names, 'done'].map((name, i) => `${i * 10} ${name}`))
  }

  const KEY = Symbol('key')
  const ways = {
    'its cradle': closing('app', ({ db }) => ({ db })),
    'a CLASSIC parameter': closing('app', (db) => ({ db })).classic(),
    'an injector': closing('app').inject((from) => ({ local: from.resolve('db') })),
    "an injector's cradle": closing('app', ({ db }) => ({ db })).inject(() => ({})),
    'an alias': closing('app', ({ alias }) => ({ alias })),
    'a symbol': closing('app', (cradle) => ({ db: cradle[KEY] })),
    'a transient': closing('app', ({ query }) => ({ query })),
    'a singleton with no disposer': closing('app', ({ store }) => ({ store })),
    build: closing('app').inject((from) => ({ local: from.build(({ db }) => db) })),
  }
  const helpers = {
    alias: aliasTo('db'),
    [KEY]: aliasTo('db'),
    query: asFunction(({ db }) => ({ db })),
    store: asFunction(({ db }) => ({ db })).singleton(),
  }
  for (const [way, app] of Object.entries(ways)) {
    for (const first of [[], ['db', 'store']]) {
      it(`close before what they got through ${way}${first[0] ? ', from the cache' : ''}`, async () => {
        const container = createContainer().register({ ...helpers, app, db: closing('db') })
        for (const name of [...first, 'app']) container.resolve(name)
        await expectOrder(container, 'app', 'db')
      })
    }
  }

  it('close before what a registration that they wrap has read', async () => {
    const container = createContainer().register({ ...helpers, db: closing('db') })
    const old = container.getRegistration('store')
    container.register('store', { ...closing('store'), resolve: (from) => [old.resolve(from)] })
    container.resolve('store')
    await expectOrder(container, 'store', 'db')
  })

  class Lazy {
    constructor(cradle) {
      this.read = (name) => cradle[name]
    }
  }

  it('close before a newer instance that they read later', async () => {
    const app = closing('app', (cradle) => new Lazy(cradle))
    const container = createContainer().register({ app, db: closing('db') })
    container.cradle.app.read('db')
    await expectOrder(container, 'app', 'db')
  })

  it('close before what a transient of theirs reads later', async () => {
    const app = closing('app', ({ lazy }) => ({ lazy }))
    const container = createContainer().register({ app, lazy: asClass(Lazy), db: closing('db') })
    container.cradle.app.lazy.read('db')
    await expectOrder(container, 'app', 'db')
  })

  it('close before what an async factory reads after an await', async () => {
    const app = closing('app', async (cradle) => ({ db: await sleep(0).then(() => cradle.db) }))
    const container = createContainer().register({ app, db: closing('db') })
    await Promise.all([container.resolve('app'), time.tick(0)])
    await expectOrder(container, 'app', 'db')
  })

  it('close the newer first in a cycle that shows late', async () => {
    const lazy = (name) => closing(name, (cradle) => new Lazy(cradle))
    const container = createContainer().register({ older: lazy('older'), newer: lazy('newer') })
    container.cradle.older.read('newer').read('older')
    await expectOrder(container, 'newer', 'older')
  })

  it('close in order when loadModules registered them', async () => {
    const dispose = (instance) => closing(instance.name ?? 'store').dispose()
    const container = createContainer().loadModules(['fixtures/cjs/*.cjs'], {
      cwd: import.meta.dirname,
      resolverOptions: { lifetime: 'SINGLETON', dispose },
    })
    container.resolve('user-store')
    await expectOrder(container, 'store', 'database')
  })

  it('keep their edges in SERIAL mode, where awilix would go by age', async () => {
    const app = closing('app', (cradle) => new Lazy(cradle))
    const container = createContainer().register({ app, db: closing('db') })
    container.cradle.app.read('db')
    await time.finish(container.dispose({ mode: 'SERIAL' }))
    expect(time.log).to.deep.equal(['0 app', '10 db', '20 done'])
  })

  describe('beside declared components', () => {
    const part = (name, fields) => time.part(name, { close: () => sleep(10), ...fields })
    const connecting = { create: () => sleep(5).then(() => 'connected') }

    it('depend on them, and are depended on', async () => {
      const container = createContainer().register({
        app: part('app', { dependsOn: ['store'] }),
        store: closing('store', ({ db }) => ({ db })),
        db: part('db'),
      })
      await container.start()
      await expectOrder(container, 'app', 'store', 'db')
    })

    it('give a dependent the value of their promise, and resolve() the promise', async () => {
      const container = createContainer().register({
        token: asFunction(async () => 'secret').singleton(),
        promised: asValue(Promise.resolve('kept')),
        client: { dependsOn: ['token', 'promised'], create: (deps) => deps },
      })
      await container.start()
      expect(container.cradle.client).to.deep.equal({ token: 'secret', promised: 'kept' })
      expect(container.cradle.token).to.be.instanceOf(Promise)
    })

    it('are built after the async components that need no resolver', async () => {
      const container = createContainer().register({
        app: { dependsOn: ['store'], create: ({ store }) => store },
        store: asFunction(({ db }) => `store on ${db}`),
        db: connecting,
      })
      await time.finish(container.start())
      expect(container.cradle.app).to.equal('store on connected')
    })

    it('name the dependsOn to add for a hidden need that is not ready', async () => {
      const start = async (dependsOn) => {
        const container = createContainer().register({
          app: { dependsOn, create: ({ store }) => store },
          store: asFunction(({ db }) => `store on ${db}`),
          db: { ...connecting, lazy: true },
        })
        return (await time.finish(container.start())) ?? container.cradle.app
      }
      expect((await start(['store'])).message).to.include("Add 'db' to the dependsOn of 'app'")
      expect(await start(['store', 'db'])).to.equal('store on connected')
    })

    for (const lifetime of ['singleton', 'scoped', 'transient']) {
      for (const asked of ['client', 'app']) {
        it(`have a hidden need started before a ${lifetime} client, asked for ${asked}`, async () => {
          const container = createContainer().register({
            db: { create: () => ({}), start: (db) => sleep(5).then(() => (db.isOpen = true)) },
            store: asFunction(({ db }) => ({ db })),
            client: { lifetime, dependsOn: ['store'], create: ({ store }) => store.db.isOpen },
            app: { lifetime: 'scoped', dependsOn: ['client'], create: ({ client }) => client },
          })
          const [isOpen] = await Promise.all([
            container.createScope().resolveAsync(asked),
            time.tick(5),
          ])
          expect(isOpen).to.equal(true)
        })
      }

      it(`build no ${lifetime} client on a hidden need that started too late`, async () => {
        const container = createContainer({ timeoutMs: 50 }).register({
          db: { create: () => ({}), start: () => sleep(100), dispose() {} },
          store: asFunction(({ db }) => ({ db })),
          client: { lifetime, dependsOn: ['store'], create: () => time.note('built') },
        })
        const refusal = rejection(container.resolveAsync('client'))
        await Promise.all([rejection(container.dispose()), time.tick(100)])
        expect([(await refusal).code, time.log]).to.deep.equal(['CLOSED', []])
      })
    }

    it('are built by start() only if they are named or needed', async () => {
      const container = createContainer().register({ a: closing('a'), b: closing('b') })
      await container.start()
      await container.start('b')
      await expectOrder(container, 'b')
    })
  })

  describe('unlike on awilix', () => {
    it("hand an async factory's disposer the value, and skip it after a rejection", async () => {
      const container = createContainer().register({
        slow: asFunction(() => sleep(5).then(() => 'pool'))
          .singleton()
          .disposer(time.note),
        broken: closing('broken', () => Promise.reject(new Error('refused'))),
      })
      void container.resolve('slow')
      await rejection(container.resolve('broken'))
      await time.finish(container.dispose())
      expect(time.log).to.deep.equal(['5 pool', '5 done'])
    })

    it('close an object once, whatever its names and scopes', async () => {
      const shared = {}
      const container = createContainer().register({
        a: closing('a', () => shared),
        b: closing('b', () => shared),
        c: closing('c', () => shared).scoped(),
      })
      const scope = container.createScope()
      for (const name of ['a', 'b', 'c']) scope.resolve(name)
      await scope.dispose()
      await expectOrder(container, 'a')
    })

    it('close an instance that was evicted from the cache', async () => {
      const container = createContainer().register({ a: closing('a') })
      container.resolve('a')
      container.cache.delete('a')
      container.resolve('a')
      await expectOrder(container, 'a', 'a')
    })

    it('close with their open scope when the container stops', async () => {
      const session = closing('session', ({ db }) => ({ db })).scoped()
      const container = createContainer().register({ session, db: closing('db') })
      const scope = container.createScope()
      scope.resolve('session')
      await expectOrder(container, 'session', 'db')
      expect(() => scope.resolve('session')).to.throw('Container has been disposed.')
    })

    it('may be built by a disposer, and are then closed', async () => {
      const app = closing('app').disposer(() => void container.resolve('audit'))
      const container = createContainer().register({ app, audit: closing('audit') })
      container.resolve('app')
      await expectOrder(container, 'audit')
    })

    it('are handed a view of the container, which does all that it does', () => {
      const container = createContainer().register('view', {
        lifetime: 'SINGLETON',
        resolve: (from) => from,
      })
      const view = container.resolve('view')
      expect(view).not.to.equal(container)
      view.register('a', asValue(1))
      expect([view.resolve('a'), view.cradle.a, view.createScope().cradle.a]).to.deep.equal([
        1, 1, 1,
      ])
    })
  })
})
