import { expect } from 'chai'
import { adapters } from 'winddown'
import { expectPending, gate, ignore, leavingNothing } from '../../stack/support/hooks.mjs'
import { createWorld, range, serverOf, sorted } from '../harness/world.mjs'

/** A test with a world of its own. Unless `leaks`, it must leave no socket or timer. */
export function scenario(entry, title, test, leaks = false) {
  it(title, async () => {
    if (entry.server) await serverOf(entry.server)
    const world = await createWorld(entry)
    const run = () => test(world)
    await (leaks ? run : leavingNothing(run))().finally(world.end)
  })
}

/**
 * Attaches an adapter by hand. It is told of a short deadline, so it soon gives up on what is held
 * and unused. But that deadline never comes, so a slow machine fails no test.
 */
export function attachTo(entry, instance) {
  const [warnings, cut] = [[], []]
  const { signal } = new AbortController()
  const attachment = adapters[entry.adapter]().attach(instance, {
    name: 'subject',
    timeoutMs: 300,
    stopping: signal,
    warn: (message) => warnings.push(message),
    cut: (what) => cut.push(what),
    fail: ignore,
  })
  const stop = async () => {
    await attachment.dispose({ signal, reason: 'test' })
    return { warnings, cut }
  }
  return { ...attachment, instance, warnings, stop }
}

export async function started(entry, world) {
  const subject = attachTo(entry, await entry.open(world))
  await entry.start?.(subject.instance, world)
  return subject
}

export const CLEAN = { warnings: [], cut: [] }
export const ONE_HELD = { warnings: [], cut: ['1 open connection or cursor, never released'] }

export async function expectStored(entry, world, count) {
  expect(sorted(await entry.stored(world))).to.eql(range(count))
}

/** Six writes are under way at the stop, behind a server that is frozen for a while. */
export async function expectDrained(entry, world, subject, write = entry.write) {
  world.link.freeze()
  const writes = Promise.all(range(6).map((id) => write(subject.instance, id, world)))
  const stopped = subject.stop()
  await expectPending(stopped, 150)
  world.link.thaw()
  expect(await stopped).to.eql(CLEAN)
  await writes
  await expectStored(entry, world, 6)
}

/** Resolves once a transaction has stored 1. It stores 2 and commits after `proceed()`. */
export async function halfwayThrough(entry, instance, world) {
  const [halfway, rest] = [gate(), gate()]
  const ended = entry.transact(instance, world, async (write) => {
    await write(1)
    halfway.open()
    await rest.opened
    await write(2)
  })
  await Promise.race([halfway.opened, ended])
  return { ended, proceed: rest.open }
}

export async function expectCommitted(entry, world, subject) {
  const transaction = await halfwayThrough(entry, subject.instance, world)
  const stopped = subject.stop()
  await expectPending(stopped, 250)
  transaction.proceed()
  await transaction.ended
  await entry.write(subject.instance, 3, world)
  expect(await stopped).to.eql(CLEAN)
  await expectStored(entry, world, 3)
}
