import { RESOLVER } from 'awilix'
import { expect } from 'chai'
import { asClass, asFunction, createContainer } from 'winddown'

describe("inline configuration under the RESOLVER of awilix's ES module build", () => {
  it('is read by asClass and asFunction, and is inherited', () => {
    class Base {
      static [RESOLVER] = { lifetime: 'SINGLETON' }
      open = true
    }
    class Heir extends Base {}
    class Rebel extends Base {
      static [RESOLVER] = { lifetime: 'SCOPED' }
    }
    const factory = Object.assign(() => 1, { [RESOLVER]: { lifetime: 'SCOPED' } })
    const resolvers = [asClass(Heir), asClass(Base), asClass(Rebel), asFunction(factory)]
    const lifetimes = resolvers.map(({ lifetime }) => lifetime)
    expect(lifetimes).to.deep.equal(['SINGLETON', 'SINGLETON', 'SCOPED', 'SCOPED'])
  })

  it("is read by loadModules, beside that under winddown's", async () => {
    const container = createContainer()
    const options = { cwd: import.meta.dirname, esModules: true }
    expect(await container.loadModules(['fixtures/esm/*.mjs'], options)).to.equal(container)
    expect(container.registrations).to.have.keys('database', 'session')
    expect(container.registrations.database.lifetime).to.equal('SINGLETON')
    expect(container.registrations.session.lifetime).to.equal('SCOPED')
  })
})
