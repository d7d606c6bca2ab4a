import { runWorkload } from '../harness/child.js'
import { startServer } from '../harness/server.js'
import { count, figure, millis } from '../harness/table.js'
import { FRAMEWORKS } from './entrants.js'

const OURS = ['winddown', 'winddown-one-call']
const PEERS = ['close-with-grace', 'terminus', 'http-terminator', 'http-graceful-shutdown']
const LIMIT_MS = 15_000

async function shutDown({ framework, drainer, idle, seed }) {
  const server = await startServer({ framework, drainer, queryMs: 10, seed }, LIMIT_MS)
  try {
    const { port, pid, setUpMs } = server
    const clients = await runWorkload('deploy.js', { port, pid, idle, seed }, LIMIT_MS)
    const { status, at } = await server.exited
    if (status !== 0) throw new Error(`exit ${status}`)
    const { queries, inTime, poolClosed, lastReplyAt } = JSON.parse(await server.stdout)
    if (!poolClosed) throw new Error('the pool was never closed')
    return {
      setUpMs,
      ms: at - clients.signalAt,
      afterLastReply: at - lastReplyAt,
      lost: clients.cut + clients.errors,
      queries,
      outOfOrder: queries - inTime,
    }
  } finally {
    await server.kill()
  }
}

async function race(bench, { title, rounds, withinMs, ...input }) {
  const results = await bench.race(
    { title: `SIGTERM to ${title}`, entrants: [...OURS, ...PEERS], rounds },
    (drainer, seed) => shutDown({ ...input, drainer, seed }),
  )
  results.print({
    'Signal to exit, ms': results.spread('ms', count),
    'Last reply to exit, ms': (entrant) => figure(results.median(entrant, 'afterLastReply')),
    'Requests lost a run': results.spread('lost', count),
    'Order kept': results.orderKept('queries'),
    'Load and set up, ms': (entrant) => count(results.median(entrant, 'setUpMs')),
  })

  // Of the container and the one-call API, the worse counts.
  const ran = OURS.filter((entrant) => results.values(entrant, 'ms').length > 0)
  if (ran.length === 0) return
  const worst = (read) => Math.max(...ran.map(read))
  bench.target(
    `${title}: requests lost`,
    worst((entrant) => results.total(entrant, 'lost')),
    {
      atMost: 0,
      format: count,
    },
  )
  const afterLastReply = worst((entrant) => results.median(entrant, 'afterLastReply'))
  bench.target(`${title}: last reply to exit`, afterLastReply, { atMost: withinMs, format: millis })
}

export async function drain(bench) {
  for (const framework of FRAMEWORKS) {
    const title = `${framework} under 50 busy connections`
    await race(bench, { title, framework, idle: 0, rounds: 11, withinMs: 10 })
  }
}

export async function idle(bench) {
  const title = 'node:http with 5,000 idle sockets too'
  await race(bench, { title, framework: 'node:http', idle: 5000, rounds: 5, withinMs: 250 })
}
