import { runWorkload } from '../harness/child.js'
import { figure, times } from '../harness/table.js'
import { CONTAINERS } from './entrants.js'

const ENTRANTS = [...CONTAINERS, 'typed-inject']

function resolving(work, title, atLeast, rounds = 9) {
  return async (bench) => {
    const results = await bench.race({ title, entrants: ENTRANTS, rounds }, (entrant) =>
      runWorkload('resolving.js', { entrant, work }),
    )
    results.print({
      'Million a second': results.spread(({ ms }) => 1 / ms / 1000, figure),
      'Speed, awilix = 1': results.speedUp('awilix'),
      ...(work === 'scope' && { 'Never closed': results.share('lost', 'calls') }),
    })
    const speedOf = (entrant) => results.ratio('awilix', entrant, 'ms')
    bench.target(`${title}: speed over awilix`, speedOf('winddown'), { atLeast, format: times })
    bench.target(`${title}: the same with awilix resolvers`, speedOf('winddown-resolvers'), {
      atLeast: 0.7,
      format: times,
    })
  }
}

export const transient = resolving('transient', 'Transient with 3 singleton dependencies', 2)
export const singleton = resolving('singleton', 'Warm singleton', 0.9)
export const scope = resolving('scope', 'Create, use and close a scope', 0.8, 21)
