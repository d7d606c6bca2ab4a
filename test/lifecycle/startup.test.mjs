import { expect } from 'chai'
import sinon from 'sinon'
import { asFunction, asValue, createContainer, StartError } from 'winddown'
import { hang, rejection, sleep, thrown, useTimeline } from '../support/parts.mjs'

describe('start-up', () => {
  const { log, note, part, tick, finish } = useTimeline()

  /** A part that logs its `create`, which takes `ms`. */
  const slow = (name, ms, fields) =>
    part(name, {
      create: () => (note(`create ${name}`), sleep(ms).then(() => ({ name }))),
      ...fields,
    })

  it('takes stages in reverse, and within one waits only for dependencies', async () => {
    const container = createContainer().register({
      http: slow('http', 1, { stage: 'server' }),
      a: slow('a', 10),
      b: slow('b', 50),
      afterA: slow('afterA', 10, { closesBefore: ['a'] }),
      db: slow('db', 100, { stage: 'database', dependsOn: ['config'] }),
      config: slow('config', 5),
      spare: slow('spare', 1, { lazy: true }),
    })
    const started = container.start()
    expect(container.state).to.equal('starting')
    await finish(started)
    expect(log).to.deep.equal([
      '0 create config',
      '5 create db',
      '105 create a',
      '105 create b',
      '115 create afterA',
      '155 create http',
      '156 done',
    ])
    expect(container.state).to.equal('running')
  })

  it("injects only dependsOn, awaited, after its start and its adapter's ready", async () => {
    const ready = () => sleep(5).then(() => note('ready'))
    const adapter = { stage: 'service', attach: () => (note('attach'), { dispose() {}, ready }) }
    const container = createContainer().register({
      app: {
        dependsOn: ['db'],
        closesBefore: ['other'],
        create: (deps) => note(JSON.stringify(deps)),
      },
      db: {
        create: async () => ({}),
        start: (db) => sleep(10).then(() => (db.on = true)),
        adapter,
      },
      other: { value: 1 },
    })
    await finish(container.start())
    expect(log).to.deep.equal(['0 attach', '15 ready', '15 {"db":{"on":true}}', '15 done'])
  })

  it('readies only what is named and what that needs, and nothing twice', async () => {
    const container = createContainer().register({
      http: slow('http', 1, { dependsOn: ['db'] }),
      jobs: slow('jobs', 1, { dependsOn: ['db'] }),
      db: slow('db', 1, { lazy: true }),
    })
    await finish(container.start('jobs'))
    await finish(Promise.all([container.start(), container.start()]))
    expect(log).to.deep.equal(['0 create db', '1 create jobs', '2 done', '2 create http', '3 done'])
  })

  it('does not await an instance that merely has a then', async () => {
    // oxlint-disable-next-line unicorn/no-thenable
    const instance = { then: () => expect.fail('awaited') }
    const container = createContainer().register({
      app: { create: () => instance },
      user: { dependsOn: ['app'], create: ({ app }) => ({ app }) },
    })
    await container.start()
    expect(container.resolve('user').app).to.equal(instance)
  })

  it('lets a hook resolve what depends on it', async () => {
    let user
    const start = sinon.spy(() => void (user = container.resolveAsync('user')))
    const container = createContainer().register({
      app: { create: () => 1, start },
      user: { dependsOn: ['app'], create: ({ app }) => app + 1, lazy: true },
    })
    await container.start()
    expect([await user, start.callCount]).to.deep.equal([2, 1])
  })

  it('starts nothing twice when a listener or a hook asks for it again', async () => {
    const start = sinon.spy(() => void container.start('user'))
    const container = createContainer().register({
      db: { create: () => 1, start },
      user: { dependsOn: ['db'], create: () => 2 },
    })
    container.on('component:starting', ({ name }) => container.resolveAsync(name))
    container.on('component:started', () => container.resolveAsync('user'))
    await finish(container.start())
    expect([start.callCount, container.state]).to.deep.equal([1, 'running'])
  })

  it('refuses to replace a component that it has yet to reach', async () => {
    const container = createContainer().register({
      db: slow('db', 5),
      app: slow('app', 5, { dependsOn: ['db'] }),
    })
    const started = container.start()
    expect(thrown(() => container.register('app', { value: 1 })).code).to.equal('ALREADY_BUILT')
    await finish(started)
  })

  describe('that fails', () => {
    const cause = new Error('refused')

    it('closes what was built, then names the component, its path and the cause', async () => {
      const container = createContainer().register({
        http: slow('http', 1, { dependsOn: ['repo'] }),
        repo: slow('repo', 1, { dependsOn: ['db'] }),
        db: slow('db', 1, { dependsOn: ['tunnel'], start: () => Promise.reject(cause) }),
        tunnel: slow('tunnel', 1, { close: () => sleep(10) }),
      })
      const error = await finish(container.start())
      expect(log.slice(2)).to.deep.equal(['2 db', '2 tunnel', '12 done'])
      expect(error).to.be.instanceOf(StartError)
      expect(error).to.deep.include({ code: 'START_FAILED', component: 'db', cause })
      expect(error.path).to.deep.equal(['http', 'repo', 'db'])
      expect(error.message).to.equal("Component 'db' failed to start (http -> repo -> db): refused")
      expect(container.state).to.equal('stopped')
    })

    it('begins nothing more after a synchronous throw, and awaits what is running', async () => {
      const container = createContainer().register({
        first: slow('first', 20, { start: () => note('start first') }),
        bad: { create: () => sinon.stub().throws(cause)() },
        third: slow('third', 1),
      })
      expect(await finish(container.start())).to.include({ component: 'bad' })
      expect(log).to.deep.equal(['0 create first', '20 first', '20 done'])
    })

    it('names a dependency that was registered again as scoped meanwhile', async () => {
      const container = createContainer().register({
        db: slow('db', 5, { stage: 'database' }),
        config: asValue(1),
        app: part('app', { dependsOn: ['config'] }),
      })
      const started = container.start()
      container.register('config', asFunction(() => 2).scoped())
      expect((await finish(started)).message).to.include("'app' would outlive 'config'")
    })

    it('shows a cause that is no error', async () => {
      const container = createContainer().register('a', { create: () => Promise.reject(42) })
      expect((await finish(container.start())).message).to.match(/start: 42$/)
    })
  })

  describe('that is cut short', () => {
    it('aborts only the hooks that are running, and skips the drain delay', async () => {
      const signals = {}
      const watch = (name, ms) => (_, context) => ((signals[name] = context.signal), sleep(ms))
      const container = createContainer({ drainDelayMs: 5000 }).register({
        http: slow('http', 1, { stage: 'server' }),
        jobs: part('jobs', {
          stage: 'worker',
          create: watch('create', 1),
          start: watch('start', 50),
        }),
        db: slow('db', 1, { stage: 'database' }),
      })
      const started = rejection(container.start())
      await tick(10)
      expect(await finish(container.dispose({ reason: 'SIGTERM' }))).to.equal(undefined)
      expect([signals.create.aborted, signals.start.aborted]).to.deep.equal([false, true])
      expect(log).to.deep.equal(['0 create db', '52 jobs', '52 db', '52 done'])
      expect(await started).to.include({ code: 'START_INTERRUPTED' })
    })

    it('waits for a create that itself calls dispose()', async () => {
      const create = () => (void container.dispose(), sleep(10))
      const container = createContainer().register({
        app: part('app', { dependsOn: ['db'], create }),
        db: part('db'),
      })
      await finish(container.start())
      expect(log).to.deep.equal(['10 app', '10 db', '10 done'])
    })

    it('gives up on a hung hook at the reserve, and names it', async () => {
      const container = createContainer().register({
        app: { dependsOn: ['db'], create: hang },
        db: part('db'),
      })
      const started = rejection(container.start())
      await tick(1000)
      const error = await finish(container.dispose())
      expect(log).to.deep.equal(['28000 db', '28000 done'])
      expect(error.message).to.include("gave up on create of 'app'")
      expect(await started).to.include({ code: 'START_INTERRUPTED' })
    })

    it('closes an instance on arrival, in the reserve or after the end', async () => {
      const container = createContainer().register({
        late: slow('late', 28_000),
        later: slow('later', 99_000),
        db: part('db', { close: () => sleep(2000) }),
      })
      void container.start().catch(() => {})
      await finish(container.dispose())
      expect(log.slice(2)).to.deep.equal(['27000 db', '28000 late', '29000 done', '99000 later'])
    })

    it('has a dependency wait for an instance that arrived late', async () => {
      const container = createContainer().register({
        db: part('db', { stage: 'database' }),
        cache: part('cache', { stage: 'cache', close: () => sleep(1000) }),
        late: slow('late', 27_900, { dependsOn: ['db'], close: () => sleep(300) }),
      })
      void container.start().catch(() => {})
      await tick(0)
      await finish(container.dispose())
      expect(log.slice(1)).to.deep.equal(['27000 cache', '27900 late', '28200 db', '28200 done'])
    })

    it('begins nothing more for a resolveAsync either', async () => {
      const container = createContainer().register({
        db: slow('db', 10),
        http: slow('http', 5, { lazy: true, start: () => note('listen') }),
      })
      const outcomes = [container.start(), container.resolveAsync('http')].map(rejection)
      await finish(container.dispose())
      expect(log.slice(2)).to.deep.equal(['10 db', '10 http', '10 done'])
      for (const error of await Promise.all(outcomes))
        expect(error.code).to.equal('START_INTERRUPTED')
    })

    it('cannot begin again', async () => {
      const container = createContainer()
      await container.dispose()
      expect(await rejection(container.start())).to.include({ code: 'CLOSED' })
    })
  })

  it('aborts stopping, but not signal, at a later teardown', async () => {
    let context
    const container = createContainer().register('a', { create: (_, given) => (context = given) })
    await container.start()
    await container.dispose()
    expect([context.signal.aborted, context.stopping.aborted]).to.deep.equal([false, true])
  })

  describe('with awilix resolvers', () => {
    const repo = asFunction(({ db }) => ({ db }))

    it('readies what needs one after what does not', async () => {
      const container = createContainer().register({
        app: { dependsOn: ['repo'], create: (deps) => note(`app has ${deps.repo.db.name}`) },
        early: slow('early', 1, { dependsOn: ['config'] }),
        config: asValue({}),
        db: slow('db', 10),
        repo,
      })
      await finish(container.start())
      expect(log).to.deep.equal(['0 create early', '0 create db', '10 app has db', '10 done'])
    })

    it('names the dependsOn to add for a hidden async need', async () => {
      const container = createContainer().register({
        app: { dependsOn: ['repo'], create: () => ({}) },
        db: { create: async () => ({}), lazy: true },
        repo,
      })
      const error = await finish(container.start())
      expect(error.message).to.include("Add 'db' to the dependsOn of 'app'")
    })

    it('starts a hidden need that can be built at once', async () => {
      const container = createContainer().register({
        app: { dependsOn: ['repo'], create: (deps) => note(`app sees ${deps.repo.db.on}`) },
        db: { create: () => ({}), start: (db) => sleep(5).then(() => (db.on = true)) },
        repo,
      })
      await finish(container.start('app'))
      expect(log).to.deep.equal(['5 app sees true', '5 done'])
    })

    const ways = {
      'start()': (container) => container.start('repo'),
      resolveAsync: (container) => container.resolveAsync('repo'),
      'a scope': (container) => container.createScope().resolveAsync('unit'),
    }
    for (const [title, ready] of Object.entries(ways)) {
      it(`starts a hidden need when ${title} asks for the resolver`, async () => {
        const container = createContainer().register({
          unit: { lifetime: 'scoped', dependsOn: ['repo'], create: () => ({}) },
          db: { create: () => ({}), start: () => sleep(5) },
          repo,
        })
        await finish(ready(container))
        expect(log).to.deep.equal(['5 done'])
      })
    }

    it('leaves no rejection unhandled when resolve refuses an async one', async () => {
      const promise = Promise.reject(new Error())
      const container = createContainer().register({
        id: asFunction(() => promise),
        app: { dependsOn: ['id'], create: () => ({}) },
      })
      expect(thrown(() => container.resolve('app')).message).to.include('use resolveAsync')
      // mocha fails the run on an unhandled rejection.
      await tick(0)
    })

    it("awaits an async factory for its declared dependents, and builds one that's named", async () => {
      const container = createContainer().register({
        db: asFunction(() => sleep(5).then(() => 'db')).singleton(),
        named: asFunction(() => note('named')).singleton(),
        app: { dependsOn: ['db'], create: ({ db }) => note(`app has ${db}`) },
        later: { dependsOn: ['db'], create: ({ db }) => db },
      })
      await finish(container.start('app', 'named'))
      expect(log).to.deep.equal(['5 app has db', '5 named', '5 done'])
      expect(container.resolve('later')).to.equal('db')
    })
  })

  describe('by resolving', () => {
    it('never runs start from resolve, and runs it once from resolveAsync', async () => {
      const start = sinon.spy()
      const container = createContainer().register('a', { create: () => ({}), start })
      const instance = container.resolve('a')
      expect(start.callCount).to.equal(0)
      expect(await container.resolveAsync('a')).to.equal(instance)
      await container.start()
      expect(start.callCount).to.equal(1)
    })

    it('builds one instance for concurrent calls', async () => {
      const container = createContainer().register('a', slow('a', 5))
      const [a, b] = await finish(Promise.all([1, 2].map(() => container.resolveAsync('a'))))
      expect([a === b, log]).to.deep.equal([true, ['0 create a', '5 done']])
    })

    it('refuses an async function before it runs', () => {
      const create = async () => note('ran')
      const container = createContainer().register({
        a: { create },
        b: part('b', { dependsOn: ['a'] }),
      })
      const error = thrown(() => container.resolve('b'))
      expect([error.code, log]).to.deep.equal(['NOT_READY', []])
      expect(error.message).to.include("resolveAsync('a')")
    })

    it('keeps, and closes, an instance that a refused resolve began', async () => {
      const container = createContainer().register('a', slow('a', 5))
      for (let i = 0; i < 2; i++)
        expect(thrown(() => container.cradle.a).code).to.equal('NOT_READY')
      await finish(container.dispose())
      expect(log).to.deep.equal(['0 create a', '5 a', '5 done'])
    })

    it('tries again after a failure, which stops nothing else', async () => {
      const create = sinon.stub().resolves('second')
      create.onFirstCall().rejects(new Error('first'))
      const container = createContainer().register('a', { create })
      expect((await rejection(container.resolveAsync('a'))).message).to.equal('first')
      expect([await container.resolveAsync('a'), container.state]).to.deep.equal(['second', 'idle'])
    })
  })
})
