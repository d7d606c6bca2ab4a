import { promisify } from 'node:util'
import { expect } from 'chai'
import { load } from '../harness/libraries.mjs'
import { manage, watch } from '../harness/world.mjs'
import entries from './mysql.entry.mjs'
import {
  attachTo,
  expectCommitted,
  expectDrained,
  ONE_HELD,
  scenario,
  started,
} from './support.mjs'

const [pool, connection] = entries

describe('mysql2 in particular', () => {
  scenario(pool, 'finishes the queries of a pool with callbacks', async (world) => {
    const subject = attachTo(pool, pool.open(world).pool)
    await subject.check()
    await expectDrained(connection, world, subject)
  })

  scenario(pool, 'finishes the transaction of a connection with promises', async (world) => {
    const instance = await load('mysql2/promise').createConnection(world.url)
    const transact = (_, ...rest) => connection.transact(instance.connection, ...rest)
    await expectCommitted({ ...pool, transact }, world, attachTo(pool, instance))
  })

  scenario(pool, 'finishes the queries of a pool cluster', async (world) => {
    const cluster = load('mysql2').createPoolCluster()
    for (const name of ['one', 'two']) cluster.add(name, { uri: world.url, connectionLimit: 1 })
    const subject = attachTo(pool, cluster)
    await subject.check()
    await expectDrained(pool, world, subject, async (_, id) => {
      const lent = await promisify(cluster.getConnection).call(cluster)
      await connection.write(lent, id, world).finally(() => lent.release())
    })
  })

  for (const when of ['idle', 'querying']) {
    scenario(
      pool,
      `fails the container when its only connection dies while ${when}`,
      async (world) => {
        const { instance, container } = await manage(connection, world)
        const stopped = new Promise((resolve) => container.on('stopped', resolve))
        await connection.write(instance, 1, world)
        world.link.freeze()
        if (when === 'querying') watch(() => connection.write(instance, 2, world))
        world.link.cut()
        expect((await stopped).report.ok).to.equal(false)
      },
    )
  }

  scenario(pool, 'gives up on a connection that was never released, and says so', async (world) => {
    const subject = await started(pool, world)
    await subject.instance.getConnection()
    expect(subject.busy()).to.equal(false)
    expect(await subject.stop()).to.eql(ONE_HELD)
  })
})
