import { createRequire } from 'node:module'
import { inspect } from 'node:util'
import * as awilix from 'awilix'
import { expect } from 'chai'
import * as winddown from 'winddown'
import { rejection, thrown } from '../support/parts.mjs'

// Each test runs on awilix as well, which shows that it asks for no more than awilix gives.
for (const [name, library] of Object.entries({ awilix, winddown })) {
  const { aliasTo, asClass, asFunction, asValue, createContainer } = library

  describe(`an awilix program on ${name}`, () => {
    class Store {
      constructor({ config }) {
        this.config = config
      }
    }

    it('finds every export', () => {
      expect(library).to.include.keys(Object.keys(awilix))
    })

    it('resolves classes, functions, values and aliases, each with its lifetime', () => {
      const container = createContainer().register({
        config: asValue('config'),
        store: asClass(Store).singleton(),
        session: asFunction(({ store }) => ({ store })).scoped(),
        query: asFunction(({ session }) => ({ session })),
        db: aliasTo('store'),
      })
      const [one, two] = [container.createScope().cradle, container.createScope().cradle]
      expect(one.db).to.equal(two.store).and.to.include({ config: 'config' })
      expect(one.query.session).to.equal(one.session).and.not.to.equal(two.session)
      expect(one.query).not.to.equal(one.query)
    })

    it('injects by parameter name in CLASSIC mode, with locals and defaults', () => {
      const container = createContainer({ injectionMode: library.InjectionMode.CLASSIC }).register({
        host: asValue('localhost'),
        url: asFunction((host, port, path = '/') => `${host}:${port}${path}`).inject(() => ({
          port: 80,
        })),
        proxied: asFunction(({ url }) => url).proxy(),
      })
      expect(container.resolve('proxied')).to.equal('localhost:80/')
    })

    it('refuses a leak and a singleton on a scope when strict', () => {
      const container = createContainer({ strict: true }).register({
        config: asFunction(() => 1).scoped(),
        store: asClass(Store).singleton(),
      })
      const leak = thrown(() => container.resolve('store'))
      expect(leak).to.be.instanceOf(library.AwilixResolutionError)
      expect(leak.message).to.include("'config' has a shorter lifetime than its ancestor: 'store'")
      const register = () => container.createScope().register('a', asClass(Store).singleton())
      expect(register).to.throw(library.AwilixRegistrationError)
    })

    it('has a cradle that can be listed, printed and awaited, but not written to', async () => {
      const KEY = Symbol('key')
      const { cradle } = createContainer().register({ a: asValue(1), [KEY]: asValue(2) })
      expect(cradle[KEY]).to.equal(2)
      expect({ ...cradle }).to.deep.equal({ a: 1 })
      expect(inspect(cradle)).to.equal('[object AwilixContainerCradle]')
      expect(JSON.stringify(cradle)).to.equal('"[object AwilixContainerCradle]"')
      expect((await cradle) === cradle).to.equal(true)
      expect(() => (cradle.a = 2)).to.throw('not allowed')
    })

    it('builds what is not registered, and keeps nothing of it', async () => {
      const closed = []
      const store = asClass(Store, { lifetime: 'SINGLETON', dispose: (each) => closed.push(each) })
      const container = createContainer().register({ config: asValue(1), store })
      const built = [container.build(Store), container.build(store)]
      built.push(container.build(container.getRegistration('store')))
      const kept = container.resolve('store')
      expect(new Set([...built, kept]).size).to.equal(4)
      await container.dispose()
      expect(closed).to.have.ordered.members([kept])
    })

    it('wraps, varies and copies a registration', async () => {
      const closed = []
      const store = asClass(Store, { lifetime: 'SINGLETON', dispose: (each) => closed.push(each) })
      const container = createContainer().register({ config: asValue(1), store })
      const old = container.getRegistration('store')
      expect(container.build(old.inject(() => ({ config: 2 }))).config).to.equal(2)
      const other = createContainer().register({ store: old, config: asValue(3) })
      expect(other.cradle.store.config).to.equal(3)

      container.register('store', { ...old, resolve: (from) => ({ inner: old.resolve(from) }) })
      const wrapped = container.resolve('store')
      expect(wrapped.inner).to.be.instanceOf(Store)
      await container.dispose()
      expect(closed).to.have.ordered.members([wrapped])
    })

    it('loads modules', () => {
      const container = createContainer({ require: createRequire(import.meta.url) })
      container.loadModules([['fixtures/cjs/user*.cjs', 'SINGLETON']], {
        cwd: import.meta.dirname,
        formatName: 'camelCase',
      })
      container.register('database', asValue('database'))
      expect(container.cradle.userStore).to.equal(container.cradle.userStore)
      expect(container.cradle.userStore.database).to.equal('database')
    })

    it('has methods that need no `this`', async () => {
      const { register, resolve, createScope, dispose } = createContainer()
      register('a', asValue(1))
      expect([resolve('a'), createScope().resolve('a')]).to.deep.equal([1, 1])
      expect(await dispose()).to.equal(undefined)
      expect(() => resolve('a')).to.throw('Container has been disposed.')
    })

    it('keeps a built singleton when its name is registered again, until it is evicted', () => {
      const container = createContainer().register('a', asFunction(() => 'old').singleton())
      container.resolve('a')
      container.register('a', asFunction(() => 'new').singleton())
      expect(container.resolve('a')).to.equal('old')
      container.cache.delete('a')
      expect(container.resolve('a')).to.equal('new')
    })

    it('disposes newest first in SERIAL mode, and rejects with every failure', async () => {
      const log = []
      const part = (name) =>
        asFunction(() => name)
          .singleton()
          .disposer(async () => {
            log.push(name)
            await new Promise(setImmediate)
            log.push(`${name} done`)
            throw new Error(name)
          })
      const container = createContainer().register({ a: part('a'), b: part('b') })
      for (const name of ['b', 'a']) container.resolve(name)
      const error = await rejection(container.dispose({ mode: library.DisposalMode.SERIAL }))
      expect(log).to.deep.equal(['a', 'a done', 'b', 'b done'])
      expect(error).to.be.instanceOf(AggregateError)
      expect(error.errors.map(({ message }) => message)).to.deep.equal(['a', 'b'])
    })

    it('lets a disposer be the first to read another instance', async () => {
      const lines = []
      const container = createContainer().register({
        logger: asFunction(() => lines)
          .singleton()
          .disposer(() => {}),
        app: asFunction((cradle) => ({ close: () => cradle.logger.push('bye') }))
          .singleton()
          .disposer((app) => app.close()),
      })
      for (const name of ['logger', 'app']) container.resolve(name)
      await container.dispose()
      expect(lines).to.deep.equal(['bye'])
    })

    it('disposes a value that was given a lifetime and a disposer', async () => {
      const closed = []
      const value = { ...asValue('pool'), lifetime: 'SINGLETON' }
      const resolver = library.createDisposableResolver(value).disposer((v) => closed.push(v))
      const container = createContainer().register('pool', resolver)
      container.resolve('pool')
      await container.dispose()
      expect(closed).to.deep.equal(['pool'])
    })

    it('empties the cache of a scope that had nothing to close', async () => {
      const scope = createContainer().createScope()
      scope.register('a', asFunction(() => 1).scoped()).resolve('a')
      await scope.dispose()
      expect(scope.cache.size).to.equal(0)
    })
  })
}
