import { expect } from 'chai'
import { expectPending } from '../../stack/support/hooks.mjs'
import { versionOf } from '../harness/libraries.mjs'
import entries from './postgres.entry.mjs'
import { CLEAN, expectStored, scenario, started } from './support.mjs'

for (const entry of entries.filter(({ library }) => versionOf(library))) {
  describe(`postgres.js ${versionOf(entry.library)} in particular`, () => {
    scenario(entry, 'takes neither LISTEN nor a fragment for work', async (world) => {
      const { instance: sql, busy, stop } = await started(entry, world)
      await sql.listen('news', () => {})
      await sql`select ${sql`1`}`
      expect(busy()).to.equal(false)
      expect(await stop()).to.eql(CLEAN)
    })

    scenario(entry, 'is not busy after a failed query or a cursor', async (world) => {
      const { instance: sql, busy, stop } = await started(entry, world)
      await sql`select nonsense`.catch(() => {})
      let rows = 0
      for await (const batch of sql`select generate_series(1, 9)`.cursor(2)) rows += batch.length
      expect(rows).to.equal(9)
      for await (const _ of sql`select generate_series(1, 9)`.cursor(2)) break
      expect(await stop()).to.eql(CLEAN)
      expect(busy()).to.equal(false)
    })

    scenario(entry, "does not count another client's queries", async (world) => {
      const [first, second] = [await started(entry, world), await started(entry, world)]
      world.link.freeze()
      const write = entry.write(second.instance, 1, world).execute()
      await expectPending(write, 20)
      expect([first.busy(), second.busy()]).to.eql([false, true])
      world.link.thaw()
      await Promise.all([first.stop(), second.stop()])
    })

    if (versionOf(entry.library) === '3.0.0') return
    scenario(entry, 'waits for a reserved connection', async (world) => {
      const { instance: sql, stop } = await started(entry, world)
      const reserved = await sql.reserve()
      const stopped = stop()
      await expectPending(stopped, 150)
      await entry.write(reserved, 1, world)
      reserved.release()
      expect(await stopped).to.eql(CLEAN)
      await expectStored(entry, world, 1)
    })
  })
}
