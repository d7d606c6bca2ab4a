// What holds for every store, beyond the scenarios that all adapters share.
import { expect } from 'chai'
import { expectPending } from '../../stack/support/hooks.mjs'
import { eventually } from '../../stack/support/programs.mjs'
import { versionOf } from '../harness/libraries.mjs'
import { manage, settle, SHORT_MS, watch } from '../harness/world.mjs'
import { entries } from './all.mjs'
import {
  attachTo,
  CLEAN,
  expectCommitted,
  expectStored,
  halfwayThrough,
  scenario,
  started,
} from './support.mjs'

for (const entry of entries) {
  describe(`${entry.name} (${versionOf(entry.library)}) at work`, () => {
    const leaksWhenFrozen = Boolean(entry.leaks?.frozenBusy ?? entry.leaks?.forced)

    /** Opens both of its connections. */
    const warmUp = (instance, world) =>
      Promise.all([1, 2].map((id) => entry.write(instance, id, world)))

    scenario(
      entry,
      'lets a paused transaction commit, and the query after it run',
      async (world) => {
        await expectCommitted(entry, world, await started(entry, world))
      },
    )

    scenario(entry, 'finishes queries that handlers make one after another', async (world) => {
      const { instance, stop } = await started(entry, world)
      async function handler(first) {
        for (const id of [first, first + 1, first + 2]) await entry.write(instance, id, world)
      }
      const handlers = Promise.all([1, 4, 7, 10].map(handler))
      expect(await stop()).to.eql(CLEAN)
      await handlers
      await expectStored(entry, world, 12)
    })

    scenario(entry, 'finishes writes that began before it was attached', async (world) => {
      const instance = await entry.open(world)
      await entry.start?.(instance, world)
      await warmUp(instance, world)
      world.link.freeze()
      const writes = Promise.all([3, 4, 5, 6].map((id) => entry.write(instance, id, world)))
      await expectPending(writes, 50)
      const stopped = attachTo(entry, instance).stop()
      await expectPending(stopped, 150)
      world.link.thaw()
      expect(await stopped).to.eql(CLEAN)
      await writes
      await expectStored(entry, world, 6)
    })

    scenario(
      entry,
      'does not take its own unanswered check for work',
      async (world) => {
        const subject = await started(entry, world)
        await entry.write(subject.instance, 1, world)
        world.link.freeze()
        const check = watch(subject.check)
        await eventually(() => subject.pending() && !subject.busy())
        expect(await subject.stop()).to.eql(CLEAN)
        expect(await check.settled).to.include({ state: 'rejected' })
      },
      leaksWhenFrozen,
    )

    scenario(entry, 'waits for a write that is behind its own check', async (world) => {
      const subject = await started(entry, world)
      world.link.freeze()
      watch(subject.check)
      const write = watch(() => entry.write(subject.instance, 1, world))
      const stopped = subject.stop()
      await expectPending(stopped, 400)
      world.link.thaw()
      expect(await stopped).to.eql(CLEAN)
      expect(await write.settled).to.include({ state: 'resolved' })
    })

    scenario(
      entry,
      'rejects all work when forced, with a transaction open and the server frozen',
      async (world) => {
        const subject = await manage(entry, world, { timeoutMs: SHORT_MS / 2 })
        // MongoDB's driver cannot be made to give up a handshake.
        if (entry.adapter === 'mongo') await warmUp(subject.instance, world)
        const transaction = await halfwayThrough(entry, subject.instance, world)
        watch(() => transaction.ended)
        world.link.freeze()
        const writes = [3, 4, 5].map((id) => watch(() => entry.write(subject.instance, id, world)))
        const { status, error } = await subject.stop()
        expect(status).to.equal('forced')
        expect(error.message).to.match(/\d operations? running/)
        await settle(writes, 5000)
        expect(writes.map(({ state }) => state)).to.eql(['rejected', 'rejected', 'rejected'])
      },
      leaksWhenFrozen,
    )
  })
}
