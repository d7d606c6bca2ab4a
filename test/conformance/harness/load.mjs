// Stops an entry's object at random moments under load, and counts what that costs.
import { setTimeout as sleep } from 'node:timers/promises'
import { eventually } from '../../stack/support/programs.mjs'
import { createWorld, manage, range, settle, watch } from './world.mjs'

export const STOPS = 20
const CALLERS = 8
const MESSAGES = 60

/** Park and Miller's generator, so that a run can be repeated. */
function seeded(seed) {
  return () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647
}

export async function withWinddown(entry, world) {
  const { instance, stop } = await manage(entry, world)
  return { instance, stop: async () => (await stop()).status === 'disposed' }
}

export async function withOwnClose(entry, world) {
  const instance = await entry.open(world)
  await entry.start?.(instance, world)
  async function stop() {
    const closed = watch(() => entry.close(instance, world))
    await settle([closed], 10_000)
    return closed.state === 'resolved'
  }
  return { instance, stop }
}

/** Callers that each begin their next call as the last one ends, until they are told to stop. */
function keepCalling(call) {
  const load = { calls: [], isOver: false }
  async function caller() {
    while (!load.isOver) {
      const id = load.calls.length + 1
      const watched = watch(() => call(id))
      load.calls.push(Object.assign(watched, { id }))
      await watched.settled
      // A call that needs no I/O must not starve the event loop.
      await new Promise(setImmediate)
    }
  }
  for (let index = 0; index < CALLERS; index++) void caller()
  return load
}

const countOf = (items, matches) => items.filter(matches).length
const repeatsIn = (ids) => ids.length - new Set(ids).size

async function writeRound(entry, world, { instance, stop }, moment) {
  const load = keepCalling((id) => entry.write(instance, id, world))
  await moment(() => load.calls.length > CALLERS)
  load.isOver = true
  const clean = await stop()
  await settle(load.calls, 200)
  const ids = (await entry.stored(world)).map(Number)
  const stored = new Set(ids)
  return {
    clean,
    work: load.calls.length,
    lost: countOf(load.calls, ({ id }) => !stored.has(id)),
    repeated: repeatsIn(ids),
    rejectedYetStored: countOf(load.calls, (c) => c.state === 'rejected' && stored.has(c.id)),
  }
}

/** The process would exit once `stop` resolves, so what has not finished by then never does. */
async function stopAndExit(world, stop) {
  const clean = await stop()
  const [started, finished] = [[...world.started], new Set(world.finished)]
  world.work = () => new Promise(() => {})
  return { clean, started, finished }
}

async function messageRound(entry, world, { stop }, moment) {
  const sent = range(MESSAGES)
  const sending = entry.send(sent, world)
  await moment(() => world.started.length > 0)
  const { clean, started, finished } = await stopAndExit(world, stop)
  await sending
  if (!entry.direct) {
    // What a process has written still arrives after its exit.
    await sleep(20)
    world.link.cut?.()
  }
  const left = (await entry.left(world)).map(Number)
  return {
    clean,
    work: started.length,
    lost: countOf(sent, (id) => !finished.has(id) && !left.includes(id)),
    repeated: repeatsIn([...started, ...left]),
  }
}

async function callRound(entry, world, { stop }, moment) {
  const load = keepCalling(async (id) => {
    const outcome = await entry.call(id, world)
    if (outcome === 'refused') await sleep(5)
    return outcome
  })
  await moment(() => world.started.length > 0)
  const { clean, started, finished } = await stopAndExit(world, stop)
  load.isOver = true
  await settle(load.calls, 5000)
  const isServed = ({ id, value }) => value === 'served' && finished.has(id)
  const isRefused = ({ id, value }) => value === 'refused' && !started.includes(id)
  const lost = countOf(load.calls, (call) => !isServed(call) && !isRefused(call))
  return { clean, work: started.length, lost, repeated: repeatsIn(started) }
}

async function tickRound(_entry, world, { stop }, moment) {
  await moment(() => world.started.length > 0)
  const { clean, started, finished } = await stopAndExit(world, stop)
  return { clean, work: started.length, lost: started.length - finished.size }
}

function roundOf(entry) {
  if (entry.write) return writeRound
  if (entry.send) return messageRound
  return entry.call ? callRound : entry.ticks && tickRound
}

export const canBeLoaded = (entry) => Boolean(roundOf(entry))

/** `open` is `withWinddown` or `withOwnClose`. Rounds that mostly wait can run `entry.atOnce` at a time. */
export async function countLosses(entry, open) {
  const totals = { work: 0, lost: 0, repeated: 0, rejectedYetStored: 0, unclean: 0 }
  const seeds = range(STOPS)
  async function lane() {
    for (let seed; (seed = seeds.shift());) {
      const random = seeded(seed * 1_000_003)
      async function moment(hasBegun) {
        await eventually(hasBegun, 60_000)
        await sleep(random() * 60)
      }
      const world = await createWorld(entry)
      world.work = () => sleep(5 + random() * 40)
      try {
        const { clean, ...counts } = await roundOf(entry)(
          entry,
          world,
          await open(entry, world),
          moment,
        )
        for (const [key, count] of Object.entries(counts)) totals[key] += count
        if (!clean) totals.unclean++
      } finally {
        await world.end()
      }
    }
  }
  await Promise.all(range(entry.atOnce ?? 1).map(lane))
  return totals
}
