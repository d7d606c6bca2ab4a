import { expect } from 'chai'
import { asValue, createContainer } from 'winddown'
import { thrown } from '../support/parts.mjs'

describe('override', () => {
  let log, container
  beforeEach(() => {
    log = []
    const attach = (pool) => ({ dispose: () => log.push(`end ${pool}`) })
    container = createContainer().register({
      config: { value: 'config', dispose() {} },
      pool: {
        dependsOn: ['config'],
        create: () => expect.fail('built'),
        start: (pool) => log.push(`start ${pool}`),
        adapter: { stage: 'database', attach },
      },
      cache: { create: () => ({}), stage: 'cache', dispose() {} },
      tx: { lifetime: 'scoped', dependsOn: ['user'], create() {}, dispose: (tx) => log.push(tx) },
      resolver: asValue(1),
    })
  })

  it('keeps the edges, the stage and the hooks for a value', async () => {
    const plan = container.plan()
    expect(container.override('pool', { value: 'fake' }).plan()).to.deep.equal(plan)
    await container.start()
    await container.dispose()
    expect(log).to.deep.equal(['start fake', 'end fake'])
  })

  it("keeps an adapter's stage without the adapter", () => {
    const plan = container.plan()
    container.override('pool', { value: 'fake', adapter: undefined, dispose() {} })
    expect(container.plan()).to.deep.equal(plan)
  })

  it('puts a create in place of a value', () => {
    container.override('config', { create: () => 'made' })
    expect(container.resolve('config')).to.equal('made')
  })

  it('leaves a scoped component scoped', async () => {
    const scope = container.override('tx', { value: 'fake' }).createScope()
    expect(scope.register('user', { value: 1 }).resolve('tx')).to.equal('fake')
    await scope.dispose()
    expect(log).to.deep.equal(['fake'])
  })

  it('refuses an unknown name or field, a built name and a resolver', () => {
    container.resolve('cache')
    const refusal = (...args) => thrown(() => container.override(...args))
    expect(refusal('pol', { value: 1 }).message).to.include("Did you mean 'pool'?")
    expect(refusal('pool', { vaule: 1 }).code).to.equal('UNKNOWN_FIELD')
    expect(refusal('cache', { value: 1 }).code).to.equal('ALREADY_BUILT')
    expect(refusal('resolver', { value: 1 }).message).to.include('Use register()')
  })
})
