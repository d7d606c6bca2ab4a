import { runWorkload } from '../harness/child.js'
import { count, fineTimes, times } from '../harness/table.js'
import { CONTAINERS } from './entrants.js'

const GRAPH = '40 components in 5 layers'
const ENTRANTS = [...CONTAINERS, 'nestjs-modules', 'systemic']

const overLevels = ({ ms, levels }) => ms / levels
const overPath = ({ ms, path }) => ms / path

function race(bench, work, title, entrants) {
  return bench.race({ title, entrants, rounds: 15 }, (entrant, seed) =>
    runWorkload('lifecycle.js', { entrant, work, seed }),
  )
}

/** A cell with the time over a lower bound, and that bound. */
const against = (results, ratio, bound) => (entrant) =>
  `${fineTimes(results.median(entrant, ratio))} of ${count(results.median(entrant, bound))} ms`

export async function teardown(bench) {
  const entrants = [...ENTRANTS, 'awilix-serial', 'typed-inject']
  const results = await race(bench, 'teardown', `Teardown of ${GRAPH}`, entrants)
  results.print({
    ms: results.spread('ms', count),
    'Sum of levels': against(results, overLevels, 'levels'),
    'Critical path': against(results, overPath, 'path'),
    'Order kept': results.orderKept('size'),
    'Never closed': results.share('lost', 'size'),
  })
  bench.target('Teardown: time over the sum of levels', results.median('winddown', overLevels), {
    atMost: 1.02,
    format: fineTimes,
  })
  const speed = results.ratio('awilix-serial', 'winddown', 'ms')
  bench.target('Teardown: speed over awilix SERIAL', speed, { atLeast: 4, format: times })
}

export async function startup(bench) {
  const results = await race(bench, 'startup', `Start-up of ${GRAPH}`, ENTRANTS)
  results.print({
    ms: results.spread('ms', count),
    'Critical path': against(results, overPath, 'path'),
    'Order kept': results.orderKept('size'),
    'Never started': results.share('lost', 'size'),
  })
  bench.target('Start-up: time over the critical path', results.median('winddown', overPath), {
    atMost: 1.05,
    format: fineTimes,
  })
}
