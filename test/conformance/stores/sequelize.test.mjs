import { expect } from 'chai'
import { load } from '../harness/libraries.mjs'
import entries from './sequelize.entry.mjs'
import { attachTo, expectDrained, scenario, started } from './support.mjs'

for (const entry of entries) {
  describe(`${entry.name} in particular`, () => {
    scenario(entry, 'finishes the queries on its replicas', async (world) => {
      const { dialect } = entry.open(world).options
      const { host, port, url } = world
      const server = { host, port, username: 'test', database: new URL(url).pathname.slice(1) }
      const replication = { write: server, read: [server] }
      const instance = new (load('sequelize'))({ dialect, host, port, replication, logging: false })
      const subject = attachTo(entry, instance)
      await subject.check()
      const reads = [1, 2].map(() => instance.query('select 1', { type: 'SELECT' }))
      await expectDrained(entry, world, subject)
      await Promise.all(reads)
    })

    scenario(entry, 'finishes what its models save', async (world) => {
      const subject = await started(entry, world)
      const id = { type: 'integer', primaryKey: true }
      const options = { freezeTableName: true, timestamps: false }
      const model = subject.instance.define(world.name, { id }, options)
      await expectDrained(entry, world, subject, (_, n) => model.create({ id: n }))
    })
  })
}

describe('Sequelize on SQLite, in particular', () => {
  function warningsFor(storage) {
    // It does not touch the driver or the file before the first query.
    const options = { dialect: 'sqlite', storage, dialectModule: { verbose: () => ({}) } }
    return attachTo(entries[0], new (load('sequelize'))(options)).warnings
  }

  it('says that it cannot wait, unless the data is in memory', () => {
    expect(warningsFor('orders.sqlite').join()).to.match(/SQLite.*cannot wait/)
    expect(warningsFor(':memory:')).to.eql([])
  })
})
