// One run of the soak: a rehearsal with event streams beside it, and perhaps a fault.
import { createHash } from 'node:crypto'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { rehearse, startLoad } from 'winddown/testing'
import { audit } from './audit.js'

/** Shorter than the default, as each frozen server costs a whole deadline. */
export const DEADLINE_MS = 6000
export const GRACE_MS = DEADLINE_MS + 1000

const FAULTS = ['freeze', 'kill'].flatMap((action) =>
  ['postgres', 'nats'].map((server) => ({ action, server })),
)

/** Depends only on the seed and the number, so both shutdowns meet the same plans. */
export function planRun(seed, number) {
  const bytes = createHash('sha256').update(`${seed} ${number}`).digest()
  let drawn = 0
  const random = (limit) => bytes.readUInt32BE(4 * drawn++) % limit
  // An open stream holds the server open, which would hide lost work. So half the runs have none.
  const streamsMs = random(2) * (20 + random(200))
  const plan = { number, loadMs: 50 + random(200), streamsMs }
  if (number % 5 > 0) return plan
  const fault = FAULTS[(number / 5) % FAULTS.length]
  // From 200 ms before the signal to 100 ms after it.
  return { ...plan, fault: { ...fault, atMs: random(300) - 200 } }
}

export async function runTrial(lane, shutdown, plan, abortSignal) {
  const { loadMs, streamsMs, fault } = plan
  const origin = `http://127.0.0.1:${lane.port}`
  const clients = { orders: [], answers: [], cutStreams: 0 }
  let sent = 0
  let streams
  let striking = Promise.resolve()

  function onStreamEnd({ kind, reply = '' }) {
    const saved = /event: saved\ndata: (\d+)/.exec(reply)
    if (saved) clients.answers.push(saved[1])
    else if (kind !== 'refused') clients.cutStreams++
  }

  async function beforeSignal() {
    if (streamsMs > 0) {
      streams = startLoad({ url: `${origin}/answer`, connections: 2, onOutcome: onStreamEnd })
    }
    await sleep(streamsMs)
    if (!fault) return
    striking = sleep(Math.max(fault.atMs, 0)).then(() => lane.servers[fault.server][fault.action]())
    await sleep(Math.max(-fault.atMs, 0))
  }

  await lane.reset()
  const { runs } = await rehearse({
    command: [process.execPath, join(import.meta.dirname, 'service', `${shutdown}.js`)],
    env: {
      FOLDER: lane.folder,
      PORT: `${lane.port}`,
      POSTGRES_URL: lane.servers.postgres.url,
      NATS_URL: lane.servers.nats.url,
      DEADLINE_MS: `${DEADLINE_MS}`,
    },
    url: `${origin}/orders`,
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: () => JSON.stringify({ id: `${plan.number}-${++sent}` }),
    onOutcome: ({ status, reply }) => status === 201 && clients.orders.push(JSON.parse(reply).id),
    connections: 16,
    runs: 1,
    graceMs: GRACE_MS,
    loadMs,
    beforeSignal,
    abortSignal,
  }).finally(() => striking.then(() => streams?.stop()))
  if (fault) await lane.servers[fault.server].restore()

  const judge = async () => audit({ run: runs[0], fault, clients, ...(await lane.read()) })
  const verdict = await judge()
  // NATS takes a moment to remove an acknowledged message.
  return verdict.counts['Messages repeated']?.bad ? sleep(500).then(judge) : verdict
}
