// For an entry with `write`: a store's client, or a publisher.
import { expect } from 'chai'
import { expectPending } from '../../../stack/support/hooks.mjs'
import { eventually } from '../../../stack/support/programs.mjs'
import { manage, range, settle, SHORT_MS, sorted, watch } from '../world.mjs'
import { expectClean, expectStatus } from './expectations.mjs'

/** More than an entry's pool has connections, so that some are queued. */
const IDS = range(6)

export function clientScenarios(entry, scenario) {
  const writeAll = ({ instance }, world) =>
    IDS.map((id) => watch(() => entry.write(instance, id, world)))

  async function expectStored(writes, world) {
    await settle(writes, 5000)
    expect(writes.map(({ state, error }) => error ?? state)).to.eql(IDS.map(() => 'resolved'))
    expect(sorted(await entry.stored(world))).to.eql(IDS)
  }

  scenario('sameTick', 'stores writes that were issued just before the stop', async (world) => {
    const subject = await manage(entry, world)
    const writes = writeAll(subject, world)
    expectClean(subject, await subject.stop())
    await expectStored(writes, world)
  })

  if (!entry.server) return

  scenario('inFlight', 'waits for writes in flight and queued', async (world) => {
    const subject = await manage(entry, world)
    world.link.freeze()
    const writes = writeAll(subject, world)
    const stopped = subject.stop()
    await expectPending(stopped, 300)
    world.link.thaw()
    expectClean(subject, await stopped)
    await expectStored(writes, world)
  })

  scenario('busy', 'is busy just while a write is in flight', async (world) => {
    const subject = await manage(entry, world)
    world.link.freeze()
    const writes = writeAll(subject, world)
    await eventually(() => subject.attachment.busy(), 5000)
    world.link.thaw()
    await expectStored(writes, world)
    await eventually(() => !subject.attachment.busy(), 5000)
    await subject.stop()
  })

  scenario('frozenBusy', 'is forced when the server freezes under its writes', async (world) => {
    const subject = await manage(entry, world, { timeoutMs: SHORT_MS })
    world.link.freeze()
    writeAll(subject, world)
    expectStatus(entry, 'frozenBusy', await subject.stop(), 'forced')
  })

  scenario(
    'downBusy',
    'leaves no write unanswered in silence when the server dies',
    async (world) => {
      const subject = await manage(entry, world, { timeoutMs: SHORT_MS })
      world.link.freeze()
      const writes = writeAll(subject, world)
      const stopped = subject.stop()
      await world.link.cut()
      const result = await stopped
      expectStatus(entry, 'downBusy', result, ['disposed', 'failed', 'forced'])
      if (result.status !== 'disposed' || result.cut.length > 0) return
      await settle(writes, 2000)
      expect(writes.map(({ state }) => state)).to.eql(IDS.map(() => 'rejected'))
    },
  )
}
