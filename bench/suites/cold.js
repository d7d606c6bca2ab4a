import { runWorkload } from '../harness/child.js'
import { isOurs } from '../harness/results.js'
import { count, figure, times } from '../harness/table.js'
import { CONTAINERS } from './entrants.js'

const ENTRANTS = [...CONTAINERS, 'awilix-serial', 'awilix-plain', 'typed-inject', 'systemic']
const LIMIT_MS = 5000
const REPEAT_UNDER_MS = 700
/** The targets compare these two, so they run every round however long it takes. */
const ALWAYS_REPEATED = ['winddown', 'awilix']

export async function cold(bench) {
  async function race(shape, size, rounds, entrants = ENTRANTS) {
    const title = `Register, start and close: ${count(size)} components, ${shape}`
    const results = await bench.race({ title, entrants, rounds }, async (entrant, seed) => {
      const input = { entrant, work: 'cold', shape, size, seed }
      const sample = await runWorkload(
        'lifecycle.js',
        input,
        isOurs(entrant) ? 6 * LIMIT_MS : LIMIT_MS,
      )
      return { ...sample, once: sample.ms > REPEAT_UNDER_MS && !ALWAYS_REPEATED.includes(entrant) }
    })
    results.print({
      ms: results.spread('ms', figure),
      'Speed, awilix = 1': results.speedUp('awilix'),
      'Order kept': results.orderKept('size'),
      'Never closed': results.share('lost', 'size'),
    })
    return results
  }

  await race('random', 100, 5)
  for (const shape of ['wide', 'chain', 'random']) {
    const large = await race(shape, 10_000, 5)
    // Ten times the work would only run into the limit.
    const tooSlow = (name) => large.failed(name) || large.median(name, 'ms') > LIMIT_MS / 10
    const able = ENTRANTS.filter((name) => isOurs(name) || !tooSlow(name))
    const huge = await race(shape, 100_000, 3, able)

    bench.target(
      `Cold 10,000, ${shape}: speed over awilix`,
      large.ratio('awilix', 'winddown', 'ms'),
      {
        atLeast: 0.6,
        format: times,
      },
    )
    const growth = huge.median('winddown', 'ms') / large.median('winddown', 'ms')
    bench.target(`Cold 100,000, ${shape}: time over that of 10,000`, growth, {
      atMost: 10,
      format: times,
    })
  }
}
