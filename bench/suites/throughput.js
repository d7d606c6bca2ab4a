import { rotate } from '../harness/bench.js'
import { Connections } from '../harness/connections.js'
import { Results } from '../harness/results.js'
import { startServer } from '../harness/server.js'
import { median } from '../harness/statistics.js'
import { count, figure, percent } from '../harness/table.js'
import { FRAMEWORKS } from './entrants.js'

/** `control` is a second bare server. How far it is from the first is the error of the method. */
const DRAINERS = { bare: undefined, control: undefined, winddown: 'winddown' }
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
async function round(framework, entrants) {
  const lanes = []
  try {
    for (const entrant of entrants) {
      const server = await startServer({ framework, drainer: DRAINERS[entrant] }, LIMIT_MS)
      const lane = { entrant, server, ms: [], micros: 0 }
      lanes.push(lane)
      lane.connections = await Connections.open(server.port, 50)
    }
    for (let turn = -WARM_UP_SLICES; turn < SLICES; turn++) {
      for (const lane of rotate(lanes, turn + WARM_UP_SLICES)) {
        const { ms, micros } = await slice(lane, REQUESTS[framework])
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

export async function throughput(bench) {
  for (const framework of FRAMEWORKS) {
    const title = `Throughput of ${framework}`
    const { entrants, rounds } = bench.choose({
      title,
      entrants: Object.keys(DRAINERS),
      rounds: 25,
    })
    const results = new Results(title, entrants)
    for (let index = 0; index < rounds; index++) {
      const lanes = await round(framework, rotate(entrants, index))
      const bare = lanes.find(({ entrant }) => entrant === 'bare')
      for (const { entrant, ms, micros } of lanes) {
        // Garbage collection falls in few slices, so CPU time is added up. Time on the clock is
        // not, as it has whatever else the machine did meanwhile.
        results.add(entrant, {
          perSecond: (1000 * REQUESTS[framework]) / median(ms),
          extraTime: median(ms.map((taken, turn) => taken / bare?.ms[turn])) - 1,
          micros: micros / (SLICES * REQUESTS[framework]),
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
    bench.target(
      `${framework}: CPU time that tracking adds`,
      results.median('winddown', 'extraCpu'),
      {
        atMost: 0.03,
        format: percent,
      },
    )
  }
}
