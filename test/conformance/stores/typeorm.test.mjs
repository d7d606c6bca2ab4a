import { expect } from 'chai'
import { load, versionOf } from '../harness/libraries.mjs'
import {
  attachTo,
  CLEAN,
  expectCommitted,
  expectDrained,
  ONE_HELD,
  scenario,
  started,
} from './support.mjs'
import { mongodbCollection } from './tables.mjs'
import entries, { open } from './typeorm.entry.mjs'

for (const entry of entries) {
  describe(`${entry.name} in particular`, () => {
    scenario(
      entry,
      'gives up on a query runner that was never released, and says so',
      async (world) => {
        const subject = await started(entry, world)
        await subject.instance.createQueryRunner().query('select 1')
        expect(subject.busy()).to.equal(false)
        expect(await subject.stop()).to.eql(ONE_HELD)
        expect(subject.instance.isInitialized).to.equal(false)
      },
    )

    scenario(entry, 'waits for initialize(), and then closes what it opened', async (world) => {
      const subject = attachTo(entry, entry.open(world))
      const initialized = subject.instance.initialize()
      expect(await subject.stop()).to.eql(CLEAN)
      expect((await initialized).isInitialized).to.equal(false)
    })

    scenario(entry, 'finishes the queries on its replicas', async (world) => {
      const { type } = entry.open(world).options
      const replication = { master: { url: world.url }, slaves: [{ url: world.url }] }
      const subject = attachTo(entry, await open({ type, replication }).initialize())
      await expectDrained(entry, world, subject, async (source, id) => {
        const runner = source.createQueryRunner('slave')
        await entry.write(runner, id, world).finally(() => runner.release())
      })
    })

    scenario(entry, 'warns at start-up of a pool that it does not know', async (world) => {
      const subject = await started(entry, world)
      const { driver } = subject.instance
      const field = driver.master ? 'master' : 'pool'
      const pool = driver[field]
      driver[field] = { end: (done) => pool.end(done) }
      subject.ready()
      expect(subject.warnings).to.have.length(1)
      expect(subject.warnings[0]).to.match(/TypeORM.*does not know/)
      expect((await subject.stop()).warnings).to.have.length(1)
    })
  })
}

// TypeORM 0.3.0 needs a MongoDB driver that is too old for today's servers.
if (versionOf('sql.js')) {
  describe('TypeORM on other drivers', () => {
    const [common] = entries
    const mongodb = { ...common, ...mongodbCollection }

    scenario(mongodb, 'finishes its writes to MongoDB', async (world) => {
      const source = await open({
        type: 'mongodb',
        url: world.url,
        directConnection: true,
      }).initialize()
      const subject = attachTo(mongodb, source)
      await subject.check()
      await expectDrained(mongodb, world, subject, (_, id) =>
        source.driver.queryRunner.insertOne(world.name, { id }),
      )
    })

    const sqlite = { ...common, server: undefined, prepare: undefined }
    scenario(sqlite, 'finishes a transaction in SQLite', async (world) => {
      let saved
      const autoSaveCallback = (bytes) => void (saved = bytes)
      const source = open({ type: 'sqljs', autoSave: true, autoSaveCallback })
      const subject = attachTo(sqlite, source)
      await source.initialize()
      await source.query(`create table ${world.name} (id int)`)
      async function stored() {
        const { Database } = await load('sql.js')()
        return new Database(saved).exec(`select id from ${world.name}`)[0].values.flat()
      }
      await expectCommitted({ ...sqlite, stored }, world, subject)
    })
  })
}
