import { expect } from 'chai'
import { expectPending, gate } from '../../../stack/support/hooks.mjs'
import { eventually } from '../../../stack/support/programs.mjs'
import { countLosses, STOPS, withWinddown } from '../../harness/load.mjs'
import { createWorld, manage, watch } from '../../harness/world.mjs'

/** A test that gets a world of its own. */
export const inWorld = (entry, test) => async () => {
  const world = await createWorld(entry)
  await test(world).finally(world.end)
}

/** Has the tests of this `describe` run at the same time. For those that mostly wait. */
export function sideBySide() {
  before(function () {
    for (const test of this.test.parent.tests) {
      const { settled } = watch(test.fn)
      test.fn = async () => {
        const { state, error } = await settled
        if (state === 'rejected') throw error
      }
    }
  })
}

/** The same entry, but its adapter is attached after it has begun to consume, as with the one-call API. */
export function attachedLate(entry) {
  return {
    ...entry,
    async open(world) {
      const instance = await entry.open(world)
      await entry.start(instance, world)
      await world.beforeAttach?.()
      return instance
    },
    start: undefined,
  }
}

export function itLosesNothing(title, entry) {
  it(`loses and repeats nothing in ${STOPS} stops: ${title}`, async () => {
    const { work, ...losses } = await countLosses({ ...entry, atOnce: STOPS }, withWinddown)
    expect(losses).to.eql({ lost: 0, repeated: 0, rejectedYetStored: 0, unclean: 0 })
    expect(work).to.be.at.least(STOPS)
  })
}

/** Sends `ids`, and resolves once a handler is running. None ends before `release()`. */
export async function holding(entry, world, ids, options) {
  const { opened, open: release } = gate()
  world.work = () => opened
  const subject = await manage(entry, world, options)
  await entry.send(ids, world)
  await eventually(() => world.started.length > 0)
  return { ...subject, release }
}

/** Has `send` put a message in a handler before the attach. None ends before `release()`. */
export async function holdingEarly(entry, world, send) {
  const { opened, open: release } = gate()
  world.work = () => opened
  world.beforeAttach = async () => {
    await send()
    await eventually(() => world.started.length > 0)
  }
  return { ...(await manage(attachedLate(entry), world, { timeoutMs: 15_000 })), release }
}

/** Checks that the stop waits for the held handlers, and resolves with its result. */
export async function stopAndRelease({ stop, release }) {
  const stopped = stop()
  await expectPending(stopped, 200)
  release()
  return stopped
}

/** Resolves with the report of a shutdown that the container begins by itself. */
export function ownShutdown({ container }) {
  return new Promise((resolve) => container.on('stopped', ({ report }) => resolve(report)))
}
