import { once } from 'node:events'
import { expect } from 'chai'
import sinon from 'sinon'
import { createContainer, ShutdownError } from 'winddown'
import { hang, rejection, sleep, statuses, thrown, useTimeline } from '../support/parts.mjs'

describe('teardown', () => {
  const { log, note, part, tick, finish } = useTimeline()

  async function started(definitions, options) {
    const container = createContainer(options).register(definitions)
    await container.start()
    return container
  }

  /** server → queue → db, with `fields` added to each by name. */
  const chain = (fields = {}, options) =>
    started(
      {
        server: part('server', { dependsOn: ['queue'], ...fields.server }),
        queue: part('queue', { dependsOn: ['db'], ...fields.queue }),
        db: part('db', fields.db),
      },
      options,
    )

  describe('when clean', () => {
    it('runs a level at once, and the next when its slowest has settled', async () => {
      const container = await started({
        a: part('a', { dependsOn: ['db'], close: () => sleep(30) }),
        b: part('b', { dependsOn: ['db'], close: () => sleep(10) }),
        db: part('db', { close: () => sleep(5) }),
      })
      expect(await finish(container.dispose({ reason: 'deploy' }))).to.equal(undefined)
      expect(log).to.deep.equal(['0 a', '0 b', '30 db', '35 done'])
      expect(container.report).to.deep.equal({
        ok: true,
        reason: 'deploy',
        timedOut: false,
        durationMs: 35,
        components: [
          { name: 'a', level: 0, status: 'disposed', durationMs: 30 },
          { name: 'b', level: 0, status: 'disposed', durationMs: 10 },
          { name: 'db', level: 1, status: 'disposed', durationMs: 5 },
        ],
      })
    })

    it('begins synchronously, with stopping aborted, and leaves no timer', async () => {
      const container = await chain({ server: { close: () => sleep(1), timeoutMs: 50 } })
      const done = container.dispose()
      expect([log, container.state, container.stopping.aborted]).to.deep.equal([
        ['0 server'],
        'stopping',
        true,
      ])
      await tick(1)
      await done
      expect([container.state, setTimeout.clock.countTimers()]).to.deep.equal(['stopped', 0])
    })

    it('hands each hook the reason, and a signal that never aborts', async () => {
      const seen = []
      const container = await chain({ db: { close: (context) => seen.push({ ...context }) } })
      await finish(container.dispose('SIGTERM'))
      expect([seen[0].reason, seen[0].signal.aborted]).to.deep.equal(['SIGTERM', false])
    })

    it('never ends inside the call that began it, even if no hook waits', async () => {
      const container = await chain()
      const done = container.dispose()
      expect([container.state, log]).to.deep.equal(['stopping', ['0 server']])
      await done
      expect([container.state, log.length]).to.deep.equal(['stopped', 3])
    })

    it('lets what a synchronous hook has queued run before the next level', async () => {
      const close = () => void Promise.resolve().then(() => log.push('flushed'))
      const container = await chain({ queue: { close } })
      await container.dispose()
      expect(log).to.deep.equal(['0 server', '0 queue', 'flushed', '0 db'])
    })

    it('works under await using', async () => {
      const container = await chain()
      await container[Symbol.asyncDispose]()
      expect(log).to.deep.equal(['0 server', '0 queue', '0 db'])
    })
  })

  describe('called again', () => {
    it('shares the first outcome', async () => {
      const container = await chain({ queue: { close: () => Promise.reject(new Error('no')) } })
      const [first, second] = await Promise.all([
        rejection(container.dispose()),
        rejection(container.dispose()),
      ])
      expect(second).to.equal(first)
      expect(await rejection(container.dispose())).to.equal(first)
      expect(log).to.have.length(3)
    })

    it('does not deadlock from inside a hook, before or after an await', async () => {
      const container = await chain({
        server: { close: () => container.dispose() },
        queue: { close: () => Promise.resolve().then(() => container.dispose()) },
      })
      await finish(container.dispose())
      expect(log).to.deep.equal(['0 server', '0 queue', '0 db', '0 done'])
    })

    it('makes a caller outside the hooks wait for the end', async () => {
      const container = await chain({ server: { close: () => sleep(10) } })
      container.on('component:disposing', () => container.dispose().then(() => note('listener')))
      void container.dispose()
      await finish(container.dispose())
      expect(log.slice(1).every((line) => line.startsWith('10 '))).to.equal(true)
    })
  })

  describe('when a hook fails', () => {
    it('goes on, and rejects with every error', async () => {
      const errors = [new Error('sync'), new Error('async')]
      const fail = () => {
        throw errors[0]
      }
      const container = await chain({
        server: { close: fail },
        queue: { close: () => Promise.reject(errors[1]) },
      })
      const error = await finish(container.dispose())
      expect(error).to.be.instanceOf(ShutdownError).and.instanceOf(AggregateError)
      expect(error.errors).to.have.ordered.members(errors)
      expect(error.message).to.include("'server' failed, 'queue' failed")
      expect(error.report).to.equal(container.report).and.include({ ok: false, timedOut: false })
      expect(statuses(error.report)).to.deep.equal(['server failed', 'queue failed', 'db disposed'])
    })

    it('forces it before the next level, and still calls it failed', async () => {
      const force = sinon.spy(() => sleep(20))
      const container = await chain({ server: { close: () => Promise.reject(new Error()), force } })
      await finish(container.dispose())
      expect(force.args.map(([instance]) => instance)).to.deep.equal([{ name: 'server' }])
      expect(log).to.deep.equal(['0 server', '20 queue', '20 db', '20 done'])
      expect(statuses(container.report)[0]).to.equal('server failed')
    })

    it('does not wait for ever on the force either', async () => {
      const force = sinon.spy(hang)
      const container = await chain({ server: { close: () => Promise.reject(new Error()), force } })
      await finish(container.dispose())
      expect(log).to.deep.equal(['0 server', '27750 queue', '27750 db', '30000 done'])
      expect([force.callCount, statuses(container.report)[0]]).to.deep.equal([1, 'server failed'])
    })

    it('keeps stacks and causes through JSON, whatever was thrown', async () => {
      const circular = Object.assign(new Error('outer', { cause: 7n }), { code: 'E_LOOP' })
      circular.self = circular
      const container = await chain({
        server: { close: () => Promise.reject(circular) },
        queue: { close: () => Promise.reject(undefined) },
      })
      await finish(container.dispose())
      const [server, queue] = JSON.parse(JSON.stringify(container.report)).components
      expect(server.error).to.deep.equal({
        name: 'Error',
        message: 'outer',
        code: 'E_LOOP',
        stack: circular.stack,
        cause: { message: '7n' },
      })
      expect(queue).to.deep.include({ status: 'failed', error: { message: 'undefined' } })
    })
  })

  describe('when a hook hangs', () => {
    it('moves on at the reserve, and waits for it until the deadline', async () => {
      const close = ({ signal }) => (signal.addEventListener('abort', () => note('abort')), hang())
      const container = await chain({ server: { close } })
      const error = await finish(container.dispose())
      expect(log).to.deep.equal([
        '0 server',
        '27000 abort',
        '27000 queue',
        '27000 db',
        '30000 done',
      ])
      expect(error.report).to.include({ ok: false, timedOut: true, durationMs: 30_000 })
      expect(statuses(error.report)[0]).to.equal('server timed-out')
      expect(error.errors[0]).to.include({ code: 'TIMED_OUT' })
      expect(error.report.waits).to.deep.equal([
        { for: "dispose of 'server'", beforeLevel: 3, durationMs: 3000 },
      ])
    })

    it('ends when an overrun hook does', async () => {
      const container = await chain({ server: { close: () => sleep(28_000) } })
      await finish(container.dispose())
      expect([log.at(-1), statuses(container.report)[0]]).to.deep.equal([
        '28000 done',
        'server timed-out',
      ])
    })

    it('gives a force a moment to end the hook', async () => {
      let end
      const close = () => new Promise((resolve) => (end = resolve))
      const force = () => void setTimeout(end, 5)
      const container = await chain({ server: { close, force } }, { timeoutMs: 10_000 })
      await finish(container.dispose())
      expect(log).to.deep.equal(['0 server', '9005 queue', '9005 db', '9005 done'])
      expect(statuses(container.report)[0]).to.equal('server forced')
    })

    it('stops waiting for a hook once it is forced', async () => {
      const container = await chain({ server: { close: hang, force: () => sleep(100) } })
      await finish(container.dispose())
      expect(log).to.deep.equal(['0 server', '27150 queue', '27150 db', '27150 done'])
    })

    it('calls it timed out if its force fails', async () => {
      const cause = new Error('no')
      const container = await chain({ server: { close: hang, force: () => Promise.reject(cause) } })
      const error = await finish(container.dispose())
      expect([statuses(error.report)[0], error.errors[0].cause]).to.deep.equal([
        'server timed-out',
        cause,
      ])
    })

    it('gives each later level half of what is left, the last one too', async () => {
      const force = () => note('force db')
      const hung = { close: hang }
      const container = await chain({ server: hung, queue: hung, db: { ...hung, force } })
      await finish(container.dispose())
      expect(log).to.deep.equal([
        '0 server',
        '27000 queue',
        '28500 db',
        '29250 force db',
        '30000 done',
      ])
      expect(statuses(container.report).at(-1)).to.equal('db forced')
    })

    it('lets the last level run into the reserve, and forces it halfway through', async () => {
      const container = await chain({ db: { close: hang, force: () => note('force') } })
      await finish(container.dispose())
      expect(log.slice(-2)).to.deep.equal(['28500 force', '28550 done'])
    })

    it('gives a last hook that nothing can force all the time', async () => {
      const container = await chain({ db: { close: () => sleep(29_999) } })
      expect(await finish(container.dispose())).to.equal(undefined)
      expect(log.at(-1)).to.equal('29999 done')
    })

    it('reports how it stands before the deadline', async () => {
      const container = await chain({ db: { close: hang } })
      container.on('expiring', ({ report }) => note(`${report.ok} ${statuses(report).at(-1)}`))
      await finish(container.dispose())
      expect(log.slice(-2)).to.deep.equal(['29000 false db timed-out', '30000 done'])
    })

    it("aborts a force's signal when the teardown goes on without it", async () => {
      const force = (_, { signal }) => once(signal, 'abort').then(() => note('abort'))
      const container = await chain({ server: { close: hang, force } })
      await finish(container.dispose())
      expect(log.slice(1, 3)).to.have.members(['27750 abort', '27750 queue'])
    })

    it('calls a hundred hung levels in order before the deadline', async () => {
      const container = createContainer()
      for (let i = 0; i < 100; i++) {
        container.register(`c${i}`, part(i, { close: hang, dependsOn: i ? [`c${i - 1}`] : [] }))
      }
      await container.start()
      await finish(container.dispose())
      const calls = log.slice(0, -1).map((line) => line.split(' ').map(Number))
      expect(calls.map(([, i]) => i)).to.deep.equal([...Array(100).keys()].reverse())
      expect([calls.at(-1)[0], log.at(-1)]).to.deep.equal([29_999, '30000 done'])
    })

    it('still closes the rest if the clock jumps past the deadline', async () => {
      const container = await chain({ server: { close: hang }, queue: { close: async () => {} } })
      const done = rejection(container.dispose())
      setTimeout.clock.tick(40_000)
      expect(statuses((await done).report).slice(1)).to.deep.equal([
        'queue disposed',
        'db disposed',
      ])
    })
  })

  describe("with a component's own limit", () => {
    it('waits no longer for the hook', async () => {
      const container = await chain({ server: { close: hang, timeoutMs: 500 } })
      await finish(container.dispose())
      expect(log).to.deep.equal(['0 server', '500 queue', '500 db', '500 done'])
      expect(statuses(container.report)[0]).to.equal('server timed-out')
    })

    it('waits a moment for its force', async () => {
      const limited = (force) => ({ close: hang, timeoutMs: 500, force })
      const container = await chain({ server: limited(() => sleep(7)), queue: limited(hang) })
      await finish(container.dispose())
      expect(log).to.deep.equal(['0 server', '507 queue', '2007 db', '2007 done'])
      expect(statuses(container.report)).to.include.members(['server forced', 'queue timed-out'])
    })

    it('counts a force that returns on its signal as finished', async () => {
      const force = (_, { signal }) => new Promise((resolve) => (signal.onabort = resolve))
      const container = await chain({ server: { close: hang, timeoutMs: 500, force } })
      await finish(container.dispose())
      expect([log[1], statuses(container.report)[0]]).to.deep.equal(['1500 queue', 'server forced'])
    })

    it('is still bound by the deadline', async () => {
      const container = await chain({ server: { close: hang, timeoutMs: 60_000 } })
      await finish(container.dispose())
      expect(log.slice(-2)).to.deep.equal(['27000 db', '30000 done'])
    })
  })

  describe('with tracked work', () => {
    it('closes servers and workers at once, and the rest after work that they add', async () => {
      const container = await started({
        http: part('http', { stage: 'server', close: () => sleep(10) }),
        jobs: part('jobs', { stage: 'worker', close: () => void container.track(sleep(100)) }),
        db: part('db', { stage: 'database' }),
      })
      const work = sleep(50)
      expect(container.track(work)).to.equal(work)
      await finish(container.dispose())
      expect(log).to.deep.equal(['0 http', '10 jobs', '110 db', '110 done'])
    })

    it('takes a stageless first-level component with dependencies for a server', async () => {
      const container = await chain()
      void container.track(sleep(50))
      await finish(container.dispose())
      expect(log).to.deep.equal(['0 server', '50 queue', '50 db', '50 done'])
    })

    it('never takes a database for one', async () => {
      const container = await started({
        prisma: part('prisma', { stage: 'database', dependsOn: ['pool'] }),
        pool: part('pool', { stage: 'database' }),
      })
      void container.track(sleep(50))
      await finish(container.dispose())
      expect(log).to.deep.equal(['50 prisma', '50 pool', '50 done'])
    })

    it('holds the end even when there is nothing to close', async () => {
      const container = createContainer()
      void container.track(sleep(50))
      await finish(container.dispose())
      expect(log).to.deep.equal(['50 done'])
    })

    it('gives up at the reserve, and says so', async () => {
      const container = await chain()
      for (let i = 0; i < 2; i++) void container.track(hang())
      const error = await finish(container.dispose())
      expect(log).to.deep.equal(['0 server', '27000 queue', '27000 db', '27000 done'])
      expect(error.message).to.include('gave up on 2 tracked promises')
      expect(error.report).to.include({ ok: false, timedOut: true })
    })

    it('warns of a rejection, which fails nothing', async () => {
      const container = await chain()
      const warnings = []
      container.on('warning', (warning) => warnings.push(warning.error.message))
      void container.track(Promise.reject(new Error('lost mail')))
      expect(await finish(container.dispose())).to.equal(undefined)
      expect(warnings).to.deep.equal(['lost mail'])
    })

    it('names it by its label, also from a start hook', async () => {
      const start = (_, { track }) => [1, 2].forEach(() => void track(hang(), 'receipt'))
      const container = await chain({ db: { start } })
      const error = await finish(container.dispose())
      expect(error.message).to.include('gave up on receipt (2 of them)')
      expect(thrown(() => container.track(hang(), 7)).message).to.include('must be a string')
    })

    it('refuses what is no promise', () => {
      expect(thrown(() => createContainer().track(() => {})).message).to.include('takes a promise')
    })
  })

  describe('with adapters', () => {
    const adapter = (stage, hooks) => ({
      stage,
      attach: ({ name }) => ({
        shed: () => note(`shed ${name}`),
        quiesce: () => note(`quiesce ${name}`),
        dispose: () => note(`close ${name}`),
        ...hooks,
      }),
    })
    const adapted = (name, stage, fields) => ({
      value: { name },
      adapter: adapter(stage),
      ...fields,
    })

    it('quiesces the servers and workers that no later stage depends on', async () => {
      const container = await started({
        http: adapted('http', 'server'),
        sockets: adapted('sockets', 'server', { dependsOn: ['http'] }),
        admin: adapted('admin', 'server'),
        jobs: adapted('jobs', 'worker', { dependsOn: ['admin'] }),
        db: adapted('db', 'database'),
      })
      await container.dispose()
      expect(log.map((line) => line.slice(2))).to.deep.equal([
        ...['http', 'sockets', 'jobs'].map((name) => `quiesce ${name}`),
        ...['sockets', 'http', 'jobs', 'admin', 'db'].map((name) => `close ${name}`),
      ])
    })

    it('goes on serving through drainDelayMs, inside the deadline', async () => {
      const http = adapted('http', 'server', { dispose: hang })
      const container = await started({ http }, { drainDelayMs: 5000 })
      container.stopping.addEventListener('abort', () => note('stopping'))
      const done = container.dispose()
      expect(container.state).to.equal('stopping')
      await finish(done)
      expect(log).to.deep.equal(['0 shed http', '5000 stopping', '5000 quiesce http', '30000 done'])
      expect(container.report.waits[0]).to.include({ for: 'drain delay', durationMs: 5000 })
    })

    it("lets the definition's own fields win, and keeps the adapter's others", async () => {
      const failing = adapter('server', { force: () => note('force') })
      const dispose = () => Promise.reject(new Error())
      const container = await started({
        a: { value: {}, adapter: failing, dispose, stage: 'cache' },
      })
      await finish(container.dispose())
      expect(log).to.deep.equal(['0 force', '0 done'])
    })

    it('survives a quiesce or a pending that throws', async () => {
      const fail = () => expect.fail('broken')
      const broken = adapter('server', { quiesce: fail, pending: fail, dispose: () => sleep(4000) })
      const container = await started({ a: { value: {}, adapter: broken } })
      container.on('warning', ({ name, message }) => note(`${name}: ${message}`))
      container.on('waiting', ({ pending }) => note(JSON.stringify(pending)))
      expect(await finish(container.dispose())).to.equal(undefined)
      expect(log).to.deep.equal(['0 a: quiesce failed', '3000 [{"name":"a"}]', '4000 done'])
    })
  })

  describe('and resolving', () => {
    const draining = { server: { close: () => sleep(100) }, queue: { close: () => sleep(100) } }

    it('hands out what is open, never rebuilds what is closed, and ends with nothing', async () => {
      const container = await chain(draining)
      const done = container.dispose()
      expect(container.resolve('server').name).to.equal('server')
      await tick(150)
      expect(container.cradle.db.name).to.equal('db')
      expect(thrown(() => container.resolve('server'))).to.include({ code: 'CLOSED' })
      await finish(done)
      expect(thrown(() => container.cradle.db)).to.include({ code: 'CLOSED' })
      expect(await rejection(container.resolveAsync('db'))).to.include({ code: 'CLOSED' })
    })

    it('puts a first build ahead of its dependencies', async () => {
      const container = await chain(draining)
      container.register('late', part('late', { dependsOn: ['db'] }))
      const done = container.dispose()
      await tick(150)
      container.resolve('late')
      await finish(done)
      expect(log).to.deep.equal(['0 server', '100 queue', '200 late', '200 db', '200 done'])
    })

    it('closes a first build however shortly before the end it comes, or refuses it', async () => {
      for (let turns = 0; turns < 8; turns++) {
        const dispose = sinon.spy()
        const container = createContainer().register('late', { create: () => ({}), dispose })
        const done = container.dispose()
        for (let turn = 0; turn < turns; turn++) await Promise.resolve()
        const built = await container.resolveAsync('late').catch(() => undefined)
        await done
        expect(dispose.callCount).to.equal(built ? 1 : 0)
        if (turns === 0) expect(built).to.deep.equal({})
      }
    })

    it("refuses a hook's first build on top of its own level", async () => {
      const close = () => note(thrown(() => container.resolve('audit')).code)
      const container = await started({
        a: part('a', { close }),
        db: part('db'),
        audit: part('audit', { dependsOn: ['db'], lazy: true }),
      })
      await container.dispose()
      expect(log).to.deep.equal(['0 a', '0 CLOSED', '0 db'])
    })

    it('keeps the dependencies of an async first build open until it arrives', async () => {
      const container = await chain(draining)
      const create = () => sleep(500).then(() => ({}))
      container.register('late', part('late', { dependsOn: ['queue'], create }))
      const arrival = container.resolveAsync('late')
      await finish(container.dispose())
      expect(log).to.deep.equal(['0 server', '500 late', '500 queue', '600 db', '600 done'])
      expect(await arrival).to.deep.equal({})
    })

    it('keeps a server open for a build that depends on it', async () => {
      const container = await chain({ server: { stage: 'server' } })
      container.register('hub', part('hub', { dependsOn: ['server'], start: () => sleep(40) }))
      void container.resolveAsync('hub').catch(() => {})
      await finish(container.dispose())
      expect(log.slice(0, 2)).to.deep.equal(['40 hub', '40 server'])
    })

    it('refuses a first build on something that has begun to close, however far down', async () => {
      const container = await chain(draining)
      const create = sinon.spy(() => ({}))
      container.register({ glue: { create, dependsOn: ['queue'] } }).resolve('glue')
      container.register('late', { create, dependsOn: ['glue'] })
      const done = container.dispose()
      await tick(150)
      expect(thrown(() => container.resolve('late')).message).to.include("'queue' has begun to")
      expect(await rejection(container.resolveAsync('late'))).to.include({ code: 'CLOSED' })
      expect(create.callCount).to.equal(1)
      await finish(done)
    })
  })
})
