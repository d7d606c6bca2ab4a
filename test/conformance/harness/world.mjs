import { randomBytes } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { adapters, createContainer } from 'winddown'
import { freePort, host } from '../../stack/support/servers.mjs'
import { openLink } from './link.mjs'

/** For a scenario that must not run out of time, and for one that must. */
export const AMPLE_MS = 30_000
export const SHORT_MS = 1000

const servers = new Map()

/** The one server that `start` makes for this process. */
export function serverOf(start) {
  if (!servers.has(start)) servers.set(start, start())
  return servers.get(start)
}

export async function stopServers() {
  const started = [...servers.values()]
  servers.clear()
  for (const server of started) await (await server).kill()
}

/** For a client that learns the server's address from the server, and so would pass a relay by. */
async function directLink(start) {
  const server = await serverOf(start)
  const cut = () => servers.delete(start) && server.kill()
  return { ...server, cut, release: server.thaw }
}

async function linkFor(entry) {
  if (!entry.server) return { host, port: await freePort() }
  if (entry.direct) return directLink(entry.server)
  const link = await openLink(await serverOf(entry.server))
  return Object.assign(link, { release: link.cut })
}

/** What one scenario gives to an entry's functions. See ../README.md. */
export async function createWorld(entry) {
  const link = await linkFor(entry)
  const cleanups = [() => link.release?.()]
  let ticks = 0
  const world = {
    link,
    host,
    port: link.port,
    url: link.url,
    server: entry.server && (await serverOf(entry.server)),
    name: `t${randomBytes(6).toString('hex')}`,
    started: [],
    finished: [],
    /** What each handler does. A scenario replaces it. */
    work: async () => {},
    async handle(id = ++ticks) {
      world.started.push(id)
      await world.work(id)
      world.finished.push(id)
    },
    defer: (cleanup) => void cleanups.push(cleanup),
    async end() {
      for (const cleanup of cleanups.splice(0).reverse()) await cleanup()
    },
  }
  await entry.prepare?.(world)
  return world
}

/** Opens the entry's object, and hands it to its adapter in a container of its own. */
export async function manage(entry, world, settings = {}) {
  const { timeoutMs = AMPLE_MS, quietMs = 0, start = true } = settings
  const { open = entry.open, options = entry.options } = settings
  const adapter = adapters[entry.adapter](options)
  const instance = await open.call(entry, world)
  const container = createContainer({ timeoutMs, quietMs, logger: false })
  const subject = { instance, container, warnings: [], stop }
  container.on('warning', ({ message }) => subject.warnings.push(message))
  subject.report = new Promise((resolve) =>
    container.on('stopped', ({ report }) => resolve(report)),
  )

  function attach(_, context) {
    subject.attachment = adapter.attach(instance, context)
    // Or the container would wait for the work, and hide an adapter that does not.
    return { ...subject.attachment, busy: undefined }
  }
  container.register('subject', {
    value: {},
    start: () => (start ? entry.start?.(instance, world) : undefined),
    adapter: { stage: adapter.stage, attach },
  })
  if (start) await container.start()
  else container.resolve('subject')

  /** Resolves with the component's line of the report, and the report's `cut`. */
  async function stop() {
    await container.dispose().catch(() => {})
    const report = await subject.report
    // An adapter with `drain` has two lines.
    const line = report.components.findLast(({ status }) => status !== 'disposed')
    return { ...(line ?? report.components.at(-1)), cut: report.cut ?? [] }
  }
  return subject
}

/** For a `describe` block of one's own: gives each of its tests a new `world`. */
export function useWorld(entry) {
  const test = { manage: (settings) => manage(entry, test.world, settings) }
  beforeEach(async () => (test.world = await createWorld(entry)))
  afterEach(() => test.world.end())
  return test
}

/** Follows a promise without waiting for it: `state` is pending, resolved or rejected. */
export function watch(work) {
  const watched = { state: 'pending' }
  watched.settled = (async () => work())().then(
    (value) => Object.assign(watched, { state: 'resolved', value }),
    (error) => Object.assign(watched, { state: 'rejected', error }),
  )
  return watched
}

/** Waits until all of them have settled, or for `ms`. */
export async function settle(watched, ms) {
  const all = Promise.all(watched.map(({ settled }) => settled))
  await Promise.race([all, sleep(ms, undefined, { ref: false })])
}

export const range = (length) => Array.from({ length }, (_, index) => index + 1)
export const sorted = (ids) => ids.map(Number).sort((a, b) => a - b)
