// For an entry that runs handlers: a consumer (`send`), a server (`call`) or a scheduler (`ticks`).
import { expect } from 'chai'
import { expectPending, gate } from '../../../stack/support/hooks.mjs'
import { eventually } from '../../../stack/support/programs.mjs'
import { manage, range, SHORT_MS, sorted, watch } from '../world.mjs'
import { expectClean, expectStatus } from './expectations.mjs'

const IDS = range(10)

export function handlerScenarios(entry, scenario) {
  /** Resolves once a handler is running. None ends before `release()`. */
  async function holdHandlers(world, options) {
    const { opened, open: release } = gate()
    world.work = () => opened
    const subject = await manage(entry, world, options)
    await entry.send?.(IDS, world)
    const call = entry.call && watch(() => entry.call(1, world))
    await eventually(() => world.started.length > 0, 60_000)
    return { subject, call, release }
  }

  scenario('handlers', 'lets its handlers finish, and leaves the rest', async (world) => {
    const { subject, call, release } = await holdHandlers(world)
    const stopped = subject.stop()
    await expectPending(stopped, 300)
    release()
    expectClean(subject, await stopped)
    expect(sorted(world.finished)).to.eql(sorted(world.started))
    if (call) expect(await call.settled).to.include({ value: 'served' })
    if (entry.send) expect(sorted([...world.finished, ...(await entry.left(world))])).to.eql(IDS)
  })

  scenario('hung', 'ends by the deadline when a handler hangs', async (world) => {
    const { subject } = await holdHandlers(world, { timeoutMs: SHORT_MS })
    expectStatus(entry, 'hung', await subject.stop(), ['forced', 'timed-out'])
  })
}
