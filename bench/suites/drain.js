import { runWorkload } from '../harness/child.js'
import { startServer } from '../harness/server.js'
import { count, figure, millis } from '../harness/table.js'
import { FRAMEWORKS } from './entrants.js'

const OURS = ['winddown', 'winddown-one-call']
const PEERS = ['close-with-grace', 'terminus', 'http-terminator', 'http-graceful-shutdown']
const LIMIT_MS = 15_000

async function shutDown({ framework, drainer, afterReplyMs, seed, ...load }) {
  const input = { framework, drainer, queryMs: 10, afterReplyMs, seed }
  const server = await startServer(input, LIMIT_MS)
  try {
    const { port, pid, setUpMs } = server
    const clients = await runWorkload('deploy.js', { port, pid, seed, ...load }, LIMIT_MS)
    const { status, at } = await server.exited
    if (status !== 0) throw new Error(`exit ${status}`)
    const seen = JSON.parse(await server.stdout)
    if (!seen.poolClosed) throw new Error('the pool was never closed')
    return {
      ...clients,
      ...seen,
      setUpMs,
      ms: at - clients.signalAt,
      afterLastReply: at - seen.lastReplyAt,
      outOfOrder: seen.queries - seen.inTime,
      unstored: seen.promised - seen.stored,
    }
  } finally {
    await server.kill()
  }
}

/** For each field of a sample, its column's heading and cell. */
const MEASURES = {
  ms: ['Signal to exit, ms', (results) => results.spread('ms', count)],
  afterLastReply: [
    'Last reply to exit, ms',
    (results) => (entrant) => figure(results.median(entrant, 'afterLastReply')),
  ],
  lost: ['Requests lost a run', (results) => results.spread('lost', count)],
  raced: ['Sent to a closed connection', (results) => results.spread('raced', count)],
  unstored: ['Work after the reply lost', (results) => results.share('unstored', 'promised')],
  outOfOrder: ['Order kept', (results) => results.orderKept('queries')],
  setUpMs: [
    'Load and set up, ms',
    (results) => (entrant) => count(results.median(entrant, 'setUpMs')),
  ],
}

const DRAIN_COLUMNS = ['ms', 'afterLastReply', 'lost', 'raced', 'outOfOrder', 'setUpMs']

/** `withinMs` limits medians, and `none` names the counts that must be 0 over all rounds. */
async function race(bench, { title, rounds, columns, withinMs = {}, none = [], ...input }) {
  const results = await bench.race(
    { title: `SIGTERM to ${title}`, entrants: [...OURS, ...PEERS], rounds },
    (drainer, seed) => shutDown({ framework: 'node:http', ...input, drainer, seed }),
  )
  const measures = columns.map((field) => MEASURES[field])
  results.print(Object.fromEntries(measures.map(([heading, cell]) => [heading, cell(results)])))

  // Of the container and the one-call API, the worse counts.
  const ran = OURS.filter((entrant) => results.values(entrant, 'ms').length > 0)
  if (ran.length === 0) return
  function target(field, summary, limit) {
    const name = MEASURES[field][0].replace(/, ms| a run/, '').toLowerCase()
    const worst = Math.max(...ran.map((entrant) => results[summary](entrant, field)))
    bench.target(`${title}: ${name}`, worst, limit)
  }
  for (const field of none) target(field, 'total', { atMost: 0, format: count })
  for (const [field, atMost] of Object.entries(withinMs)) {
    target(field, 'median', { atMost, format: millis })
  }
}

const BUSY = {
  busy: 50,
  rounds: 7,
  columns: DRAIN_COLUMNS,
  none: ['lost'],
  withinMs: { afterLastReply: 50 },
}

export async function drain(bench) {
  for (const framework of FRAMEWORKS) {
    await race(bench, { ...BUSY, title: `${framework} under 50 busy connections`, framework })
  }
  await race(bench, {
    ...BUSY,
    title: 'node:http with a fresh connection for each request',
    fresh: 50,
    columns: ['ms', 'afterLastReply', 'lost', 'outOfOrder'],
  })
  await race(bench, {
    title: 'node:http with 100 ms of work after each reply',
    busy: 50,
    afterReplyMs: 100,
    rounds: 5,
    columns: ['ms', 'lost', 'unstored'],
    none: ['lost', 'unstored'],
  })
  await race(bench, {
    title: 'an idle node:http with 50 open connections',
    idle: 50,
    rounds: 5,
    columns: ['ms'],
    withinMs: { ms: 150 },
  })
}

export async function idle(bench) {
  const title = 'node:http with 5,000 idle sockets too'
  await race(bench, { ...BUSY, title, idle: 5000, rounds: 5, withinMs: { afterLastReply: 250 } })
}
