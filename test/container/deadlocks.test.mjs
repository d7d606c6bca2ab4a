import { expect } from 'chai'
import { asFunction, createContainer } from 'winddown'
import { sleep, useTimeline } from '../support/parts.mjs'

describe('a hook that waits for itself', () => {
  const { log, note, finish } = useTimeline()

  /** `user` depends on `app`, whose start hook is `start`. */
  function service(start) {
    const container = createContainer().register({
      app: { create: () => 1, start: () => start(container) },
      user: { dependsOn: ['app'], create: ({ app }) => app + 1 },
      repo: asFunction(({ app }) => app),
      other: { create: () => sleep(20), lazy: true },
    })
    return container
  }

  const deadlocks = {
    'returns its dependent': ({ resolveAsync }) => resolveAsync('user'),
    'awaits it after something else': async ({ resolveAsync }) => {
      await sleep(5)
      await resolveAsync('user')
    },
    'awaits it among others': async ({ resolveAsync }) => {
      await Promise.all([sleep(1), (async () => resolveAsync('user'))()])
    },
    'awaits a start that needs it': ({ start }) => start('user'),
    'awaits a resolver that reads it': ({ resolveAsync }) => resolveAsync('repo'),
  }
  for (const [title, start] of Object.entries(deadlocks)) {
    it(`is a CYCLE if it ${title}`, async () => {
      const { cause } = await finish(service(start).start())
      expect(cause.code).to.equal('CYCLE')
      expect(cause.message).to.match(/app -> (user -> |repo -> )?app/)
      expect(performance.now()).to.be.at.most(5)
    })
  }

  it('is not one that only sets its dependent off, or awaits something else', async () => {
    const container = service(async ({ resolveAsync }) => {
      resolveAsync('user').then(note, note)
      await resolveAsync('other')
    })
    await finish(container.start())
    expect(log).to.have.members(['20 2', '20 done'])
  })

  it('is not a hook of the same name in another container', async () => {
    const inner = service(() => sleep(5))
    await finish(service(() => inner.start()).start())
    expect([log, inner.state]).to.deep.equal([['5 done'], 'running'])
  })

  it('is a CYCLE if two hooks await each other', async () => {
    const awaiting = (name, ms) => ({
      value: {},
      start: () => sleep(ms).then(() => container.resolveAsync(name)),
    })
    const container = createContainer().register({ a: awaiting('b', 1), b: awaiting('a', 2) })
    expect((await finish(container.start())).cause.message).to.include('b -> a -> b')
  })

  it("is not the same component's hook in another scope", async () => {
    const dispose = ({ child }) => (child ? child.dispose().then(() => note('parent')) : sleep(10))
    const create = ({ child }) => ({ child })
    const container = createContainer().register('tx', {
      lifetime: 'scoped',
      dependsOn: ['child'],
      create,
      dispose,
    })
    const child = container.createScope().register('child', { value: undefined })
    const parent = container.createScope().register('child', { value: child })
    for (const scope of [child, parent]) scope.resolve('tx')
    await finish(Promise.all([child.dispose(), parent.dispose()]))
    expect(log).to.deep.equal(['10 parent', '10 done'])
  })

  for (const hook of ['create', 'dispose']) {
    for (const target of ['scope', 'container']) {
      it(`does not hold up the ${target} whose dispose() a scoped ${hook} awaits`, async () => {
        const container = createContainer()
        const scope = container.createScope()
        const awaiting = () => sleep(5).then(() => ({ scope, container })[target].dispose())
        scope.register('tx', { create: () => ({}), dispose() {}, [hook]: awaiting })
        await finish(scope.resolveAsync('tx').then(scope.dispose).then(container.dispose))
        expect([log, container.report.ok]).to.deep.equal([['5 done'], true])
      })
    }
  }

  it('is not a caller outside the hook', async () => {
    const container = service(() => sleep(20))
    void container.start()
    expect(await finish(sleep(5).then(() => container.resolveAsync('user')))).to.equal(2)
  })

  it("does not keep a scope's dispose() waiting, which an outside caller still waits for", async () => {
    const dispose = async () => {
      await sleep(5)
      await scope.dispose()
      await sleep(10)
    }
    const scope = createContainer().createScope().register('tx', { value: {}, dispose })
    void sleep(7)
      .then(() => scope.dispose())
      .then(() => note('outside'))
    expect(await finish(scope.dispose())).to.equal(undefined)
    expect(log).to.have.members(['15 outside', '15 done'])
  })
})
