import { expect } from 'chai'
import fc from 'fast-check'
import { asFunction, asValue, createContainer } from 'winddown'
import { hang, rejection, sleep, statuses, thrown, useTimeline } from '../support/parts.mjs'
import { heapMb } from './scope-load.mjs'

describe('scopes', () => {
  const { log, note, part, tick, finish } = useTimeline()
  const scoped = (name, fields) => part(name, { lifetime: 'scoped', ...fields })

  /** server → db, and per request: unit → tx → db. */
  async function service(fields = {}) {
    const container = createContainer().register({
      server: part('server', { dependsOn: ['db'], close: () => sleep(100), ...fields.server }),
      db: part('db', fields.db),
      tx: scoped('tx', { dependsOn: ['db'], close: () => sleep(10), ...fields.tx }),
      unit: scoped('unit', { dependsOn: ['tx'], close: () => sleep(5), ...fields.unit }),
    })
    await container.start()
    return container
  }

  it('close their own components in dependency order, and nothing else', async () => {
    const container = await service({ tx: { create: async () => ({}) } })
    const scope = container.createScope()
    await scope.resolveAsync('unit')
    expect(await finish(scope[Symbol.asyncDispose]())).to.equal(undefined)
    expect(log).to.deep.equal(['0 unit', '5 tx', '15 done'])
    expect(thrown(() => scope.resolve('db')).code).to.equal('CLOSED')
    expect([container.state, container.plan()]).to.deep.equal(['running', [['server'], ['db']]])
  })

  it("never see each other's instances, however their builds interleave", async () => {
    const container = await service({
      tx: { dependsOn: ['user'], create: ({ user }) => sleep(50 - user).then(() => ({ user })) },
      unit: { create: ({ tx }) => ({ tx }) },
    })
    const request = async (user) => {
      const scope = container.createScope().register('user', asValue(user))
      const [unit, tx] = await Promise.all([scope.resolveAsync('unit'), scope.resolveAsync('tx')])
      return unit.tx === tx && tx.user
    }
    const users = [...Array(50).keys()]
    expect(await finish(Promise.all(users.map(request)))).to.deep.equal(users)
  })

  it('keep a definition that is registered on them to themselves', async () => {
    const container = createContainer()
    const [a, b] = ['a', 'b'].map((name) =>
      container.createScope().register({
        own: part(name),
        given: part(`given ${name}`, { create: undefined, value: {} }),
      }),
    )
    expect([a.cradle.own.name, b.cradle.own.name]).to.deep.equal(['a', 'b'])
    expect(a.createScope().cradle.given).to.equal(a.cradle.given)
    await a.dispose()
    expect(log).to.deep.equal(['0 a', '0 given a'])
  })

  it('refuse a cycle among their components, however it is asked for', async () => {
    const scope = (await service()).createScope()
    scope.register('tx', scoped('tx', { dependsOn: ['unit'] }))
    expect(thrown(() => scope.resolve('unit')).message).to.include('unit -> tx -> unit')
    expect((await rejection(scope.resolveAsync('unit'))).message).to.include('unit -> tx -> unit')
  })

  it('name a dependency that they were to register', async () => {
    const scope = (await service({ tx: { dependsOn: ['user'] } })).createScope()
    expect(thrown(() => scope.resolve('tx')).message).to.include("'tx' depends on 'user'")
  })

  it('wait for a build that is under way, and close it', async () => {
    const scope = (await service({ tx: { create: () => sleep(40) } })).createScope()
    void scope.resolveAsync('tx').catch(() => {})
    await finish(scope.dispose())
    expect(log).to.deep.equal(['40 tx', '50 done'])
  })

  it('close a build that outlasts their deadline when it arrives', async () => {
    const scope = (await service({ tx: { create: () => sleep(40_000) } })).createScope()
    void scope.resolveAsync('tx').catch(() => {})
    await finish(scope.dispose())
    expect(log).to.deep.equal(['27000 done', '40000 tx'])
  })

  it('reject with a report of their own, inside the deadline', async () => {
    const scope = (await service({ unit: { close: hang } })).createScope()
    scope.resolve('unit')
    const [error, again] = [rejection(scope.dispose()), rejection(scope.dispose())]
    expect(statuses((await finish(error)).report)).to.deep.equal(['unit timed-out', 'tx disposed'])
    expect([await again, log.at(-1)]).to.deep.equal([await error, '30000 done'])
  })

  it('can be disposed from inside their own hooks', async () => {
    const again = () => scope.dispose()
    const container = await service({ unit: { close: () => sleep(1) }, tx: { close: again } })
    const scope = container.createScope()
    scope.resolve('unit')
    await finish(scope.dispose())
    expect(log).to.deep.equal(['0 unit', '1 tx', '1 done'])
  })

  it('close what is built right after dispose() is called', async () => {
    const scope = (await service({ tx: { close() {} }, unit: { dependsOn: [] } })).createScope()
    scope.resolve('tx')
    const done = scope.dispose()
    scope.resolve('unit')
    await finish(done)
    expect(log).to.deep.equal(['0 tx', '0 unit', '5 done'])
  })

  it('order their instances by edges, and not by stages', async () => {
    const fields = { unit: { dependsOn: [], stage: 'server' }, tx: { stage: 'database' } }
    const scope = (await service(fields)).createScope()
    for (const name of ['tx', 'unit']) scope.resolve(name)
    await finish(scope.dispose())
    expect(log).to.have.members(['0 unit', '0 tx', '10 done'])
  })

  it('close an object again each time that a pool lends it', async () => {
    const client = {}
    const container = await service({ tx: { create: () => client } })
    const closings = [1, 2].map(() => {
      const scope = container.createScope()
      scope.resolve('tx')
      return scope.dispose()
    })
    await finish(Promise.all(closings))
    expect(log).to.deep.equal(['0 tx', '0 tx', '10 done'])
  })

  it("leave open an object that is the container's", async () => {
    const scope = (await service({ tx: { create: ({ db }) => db } })).createScope()
    scope.resolve('tx')
    await scope.dispose()
    expect(log).to.deep.equal([])
  })

  it("leave open an object that is their parent scope's", async () => {
    const parent = (await service()).createScope()
    parent.register('connection', part('connection', { create: undefined, value: {} }))
    const child = parent.createScope()
    child.register('tx', scoped('tx', { dependsOn: ['connection'], create: (it) => it.connection }))
    child.resolve('tx')
    await child.dispose()
    await parent.dispose()
    expect(log).to.deep.equal(['0 connection'])
  })

  describe('at shutdown', () => {
    const stages = {
      'no stages': {},
      stages: { server: { stage: 'server' }, db: { stage: 'database' } },
    }
    for (const [title, fields] of Object.entries(stages)) {
      it(`close between the server and the singletons, with ${title}`, async () => {
        const container = await service(fields)
        container.createScope().resolve('unit')
        const done = container.dispose()
        await tick(50)
        container.createScope().createScope().resolve('tx')
        await finish(done)
        expect(log).to.deep.equal([
          '0 server',
          '100 unit',
          '105 tx',
          '105 tx',
          '115 db',
          '115 done',
        ])
      })
    }

    it('close before a singleton whose stage would have it close before a worker', async () => {
      const container = await service({ server: { stage: 'worker' }, db: { stage: 'database' } })
      container.register('jobs', part('jobs', { stage: 'worker' }))
      container.register('metrics', part('metrics', { stage: 'telemetry', dependsOn: ['jobs'] }))
      await container.start()
      container.createScope().resolve('tx')
      expect(container.plan().flat()).to.deep.equal(['server', 'metrics', 'jobs', 'tx', 'db'])
    })

    it('close before their singletons when closing one at a time', async () => {
      const closing = (name, factory) => asFunction(factory).disposer(() => note(name))
      const container = createContainer().register({
        config: closing('config', () => ({})).singleton(),
        server: closing('server', ({ config }) => ({ config })).singleton(),
        db: closing('db', () => ({})).singleton(),
        tx: closing('tx', ({ db }) => ({ db })).scoped(),
      })
      container.resolve('server')
      container.createScope().resolve('tx')
      await container.dispose({ mode: 'SERIAL' })
      expect(log).to.deep.equal(['0 server', '0 tx', '0 db', '0 config'])
    })

    it('close before a singleton that they only list', async () => {
      const container = await service()
      container.register('repo', part('repo', { dependsOn: ['db'] })).resolve('repo')
      container.createScope().register('lock', { value: {}, dependsOn: ['repo'], dispose() {} })
      expect(container.plan()).to.deep.equal([['server'], ['lock'], ['repo'], ['db']])
    })

    it('close an instance whose name was registered again while it was on its way', async () => {
      const container = await service({
        db: { start: () => sleep(5), lazy: true },
        server: { lazy: true },
      })
      const scope = container.createScope()
      void scope.resolveAsync('tx')
      scope.register('tx', { value: {} })
      await tick(5)
      await finish(container.dispose())
      expect(log).to.deep.equal(['5 tx', '15 db', '15 done'])
    })

    it('keep open what an async resolver is being built on', async () => {
      const closing = (name, factory) => asFunction(factory).disposer(() => note(name))
      const container = createContainer().register({
        db: closing('db', () => ({})).singleton(),
        repo: closing('repo', ({ db }) => ({ db })).singleton(),
        tx: closing('tx', ({ repo }) => sleep(5).then(() => ({ repo }))).scoped(),
      })
      const scope = container.createScope()
      void scope.resolve('tx')
      await finish(container.dispose())
      expect(log).to.deep.equal(['5 tx', '5 repo', '5 db', '5 done'])
    })

    it('may be what sets it off', async () => {
      const container = await service({ tx: { close: () => container.dispose() } })
      const scope = container.createScope()
      scope.resolve('tx')
      await finish(scope.dispose())
      expect([log.at(-1), container.report.ok]).to.deep.equal(['100 db', true])
    })

    it('can still use the server that is draining', async () => {
      const container = await service({
        server: { stage: 'server' },
        tx: { dependsOn: ['server'] },
      })
      const done = container.dispose()
      await tick(50)
      container.createScope().resolve('tx')
      await finish(done)
      expect(log).to.deep.equal(['0 server', '100 tx', '110 db', '110 done'])
    })

    it('are waited for if they are closing already, and closed once', async () => {
      const container = await service({ unit: { close: () => sleep(200) } })
      const scope = container.createScope()
      scope.resolve('unit')
      await finish(Promise.all([scope.dispose(), container.dispose()]))
      expect(log).to.deep.equal(['0 unit', '0 server', '200 tx', '210 db', '210 done'])
    })

    it('hold the singletons open for a build under way, whose signal is left alone', async () => {
      const create = (_, { signal }) => sleep(300).then(() => note(`aborted ${signal.aborted}`))
      const container = await service({ tx: { create } })
      const scope = container.createScope()
      void scope.resolveAsync('tx').catch(() => {})
      await finish(container.dispose())
      expect(log).to.deep.equal(['0 server', '300 aborted false', '300 tx', '310 db', '310 done'])
    })

    it('leave the plan as it is, whatever they have resolved', async () => {
      const container = await service()
      const before = container.plan()
      const scope = container.createScope()
      expect(scope.cradle.server.name).to.equal('server')
      await scope.dispose()
      expect(container.plan()).to.deep.equal(before)

      const open = container.createScope()
      open.resolve('server')
      open.resolve('tx')
      await finish(container.dispose())
      expect(log).to.deep.equal(['0 server', '100 tx', '110 db', '110 done'])
    })

    it('wait for a server with no stage that a scoped handler depends on', async () => {
      const container = await service()
      container.register('handler', { lifetime: 'scoped', dependsOn: ['server'], create() {} })
      const scope = container.createScope()
      for (const name of ['handler', 'tx']) scope.resolve(name)
      expect(container.plan()).to.deep.equal([['server'], ['tx'], ['db']])
    })

    it("close awilix resolvers too, and put a failure in the container's report", async () => {
      const container = await service()
      const fail = () => Promise.reject(new Error())
      const scope = container
        .register(
          'session',
          asFunction(({ db }) => ({ db }))
            .scoped()
            .disposer(fail),
        )
        .createScope()
      scope.resolve('session')
      const { report } = await finish(container.dispose())
      expect(statuses(report)).to.deep.equal(['server disposed', 'session failed', 'db disposed'])
      expect(thrown(() => scope.resolve('session')).code).to.equal('CLOSED')
    })
  })
})

describe('the list of open scopes', () => {
  /** awilix's `weak` lets a scope be collected, and the declared `strong` does not. */
  function recording(closed) {
    const dispose = ({ id }) => closed.push(id)
    return createContainer().register({
      weak: asFunction(({ id }) => ({ id: `weak ${id}` }), { lifetime: 'SCOPED', dispose }),
      strong: {
        lifetime: 'scoped',
        dependsOn: ['id'],
        create: ({ id }) => ({ id: `strong ${id}` }),
        dispose,
      },
    })
  }

  it('loses none, in whatever order they open and close', async () => {
    const steps = fc.array(fc.tuple(fc.nat(7), fc.constantFrom('weak', 'strong', 'dispose')), {
      minLength: 20,
    })
    const closesEachOnce = async (program) => {
      const [closed, built, scopes] = [[], new Set(), new Map()]
      const container = recording(closed)
      for (const [id, [key, action]] of program.entries()) {
        if (!scopes.has(key)) scopes.set(key, container.createScope().register('id', asValue(id)))
        if (action === 'dispose') {
          await scopes.get(key).dispose()
          scopes.delete(key)
        } else {
          built.add(scopes.get(key).resolve(action).id)
        }
      }
      await container.dispose()
      expect(closed).to.have.members([...built])
    }
    await fc.assert(fc.asyncProperty(steps, closesEachOnce), { seed: 6, numRuns: 200 })
  })

  it('warns once when 10,000 are open, and names their components', async () => {
    const container = recording([])
    const warnings = []
    container.on('warning', ({ message }) => warnings.push(message))
    const open = (id) => container.createScope().register('id', asValue(id))
    for (let id = 0; id < 10_001; id++) {
      const scope = open(id)
      scope.resolve('strong')
      await scope.dispose()
    }
    expect(warnings).to.deep.equal([])
    for (let id = 0; id < 10_100; id++) open(id).resolve('strong')
    expect(warnings).to.have.length(1)
    expect(warnings[0]).to.include("10000 scopes are open, and hold instances of 'strong'")
  })

  it('keeps a dropped one once it has built a declared component, and no other', async () => {
    const closed = []
    const container = recording(closed)
    const use = (names, id) => {
      const scope = container.createScope().register('id', asValue(id))
      for (const name of names) scope.resolve(name)
    }
    ;[['weak'], ['weak', 'strong'], ['weak'], ['strong', 'weak']].forEach(use)
    await heapMb()
    await container.dispose()
    expect(closed).to.have.members(['weak 1', 'strong 1', 'strong 3', 'weak 3'])
  })
})
