import { rotate } from '../harness/bench.js'
import { Connections } from '../harness/connections.js'
import { Results } from '../harness/results.js'
import { startServer } from '../harness/server.js'
import { median } from '../harness/statistics.js'
import { count, figure, percent } from '../harness/table.js'
import { FRAMEWORKS } from './entrants.js'

/** `loaded` imports winddown and uses none of it. That alone makes the heap larger. */
const DRAINERS = { bare: undefined, loaded: 'loaded', winddown: 'winddown' }
const WARM_UP_SLICES = 30
const SLICES = 60
/** In a slice. Express takes several times as long over each. */
const REQUESTS = { 'node:http': 500, Express: 250, Fastify: 500 }
const LIMIT_MS = 120_000

async function slice({ server, connections }, requests) {
  const cpuBefore = await server.cpuMicros()
  const began = performance.now()
  await connections.request(requests)
  const ms = performance.now() - began
  return { ms, micros: (await server.cpuMicros()) - cpuBefore }
}

/**
 * The servers are all up at once and take turns of a few milliseconds, so that whatever else the
 * machine is doing falls on each alike.
 */
async function round(entrants, start, requests) {
  const lanes = []
  try {
    for (const entrant of entrants) {
      const server = await start(entrant)
      const lane = { entrant, server, ms: [], micros: 0 }
      lanes.push(lane)
      lane.connections = await Connections.open(server.port, 50)
    }
    for (let turn = -WARM_UP_SLICES; turn < SLICES; turn++) {
      for (const lane of rotate(lanes, turn + WARM_UP_SLICES)) {
        const { ms, micros } = await slice(lane, requests)
        if (turn < 0) continue
        lane.ms.push(ms)
        lane.micros += micros
      }
    }
    return lanes
  } finally {
    for (const { connections } of lanes) connections?.close()
    await Promise.all(lanes.map(({ server }) => server.kill()))
  }
}

async function compare(bench, table, start, requests) {
  const { entrants, rounds } = bench.choose(table)
  const results = new Results(table.title, entrants)
  for (let index = 0; index < rounds; index++) {
    const lanes = await round(rotate(entrants, index), start, requests)
    const bare = lanes.find(({ entrant }) => entrant === 'bare')
    for (const { entrant, ms, micros } of lanes) {
      // Garbage collection falls in few slices, so CPU time is added up. Time on the clock is
      // not, as it has whatever else the machine did meanwhile.
      results.add(entrant, {
        perSecond: (1000 * requests) / median(ms),
        extraTime: median(ms.map((taken, turn) => taken / bare?.ms[turn])) - 1,
        micros: micros / (SLICES * requests),
        extraCpu: micros / bare?.micros - 1,
      })
    }
  }
  results.print({
    'Requests a second': (entrant) => count(results.median(entrant, 'perSecond')),
    'Time over bare': results.spread('extraTime', percent),
    'CPU µs a request': (entrant) => figure(results.median(entrant, 'micros')),
    'CPU over bare': results.spread('extraCpu', percent),
  })
  return results
}

export async function throughput(bench) {
  for (const framework of FRAMEWORKS) {
    const table = {
      title: `Throughput of ${framework}`,
      entrants: Object.keys(DRAINERS),
      rounds: 15,
    }
    const start = (entrant) => startServer({ framework, drainer: DRAINERS[entrant] }, LIMIT_MS)
    const results = await compare(bench, table, start, REQUESTS[framework])
    const cost = results.median('winddown', 'extraCpu')
    bench.target(`${framework}: CPU time over bare`, cost, { atMost: 0.03, format: percent })
  }
}

export async function scopedThroughput(bench) {
  const title = 'Throughput of Fastify with a scope for each request'
  const entrants = ['bare', 'winddown', 'winddown-resolvers', 'awilix']
  const start = (entrant) => startServer({ entrant }, LIMIT_MS, 'scoped-server.js')
  await compare(bench, { title, entrants, rounds: 7 }, start, REQUESTS.Fastify)
}
