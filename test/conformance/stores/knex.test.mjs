import { expect } from 'chai'
import { load } from '../harness/libraries.mjs'
import entries from './knex.entry.mjs'
import { attachTo, CLEAN, expectDrained, ONE_HELD, scenario, started } from './support.mjs'

const [entry] = entries

describe('knex in particular', () => {
  scenario(entry, 'does not take a connection that listens for work', async (world) => {
    const subject = await started(entry, world)
    const connection = await subject.instance.client.acquireConnection()
    await connection.on('notification', () => {}).query('listen news')
    expect(subject.busy()).to.equal(false)
    expect(await subject.stop()).to.eql(ONE_HELD)
  })

  scenario(entry, 'follows it to a new pool', async (world) => {
    const knex = entry.open(world)
    await knex.destroy()
    const subject = attachTo(entry, knex)
    knex.initialize()
    await expectDrained(entry, world, subject)
  })

  scenario(entry, 'closes one that only builds SQL', async () => {
    expect(await attachTo(entry, load('knex')({ client: 'pg' })).stop()).to.eql(CLEAN)
  })

  scenario(entry, 'warns of a pool that it does not know, and still closes it', async (world) => {
    const knex = entry.open(world)
    knex.client.pool = { destroy() {} }
    expect((await attachTo(entry, knex).stop()).warnings[0]).to.match(/knex.*does not know/)
    expect(knex.client.pool).to.equal(undefined)
  })
})
