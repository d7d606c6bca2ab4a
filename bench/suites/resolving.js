import { runWorkload } from '../harness/child.js'
import { figure, times } from '../harness/table.js'
import { CONTAINERS } from './entrants.js'

const ALL = [...CONTAINERS, 'typed-inject']
const OURS = CONTAINERS.filter((name) => name.startsWith('winddown'))

function resolving(work, title, atLeast, entrants = ALL) {
  return async (bench) => {
    const results = await bench.race({ title, entrants, rounds: 9 }, (entrant) =>
      runWorkload('resolving.js', { entrant, work }),
    )
    results.print({
      'Million a second': results.spread(({ ms }) => 1 / ms / 1000, figure),
      'Speed, awilix = 1': results.speedUp('awilix'),
      ...(work.startsWith('request') && { 'Order kept': results.orderKept('calls') }),
      ...(/^(scope|request)/.test(work) && { 'Never closed': results.share('lost', 'calls') }),
    })
    for (const entrant of OURS) {
      bench.target(`${title}: ${entrant} over awilix`, results.ratio('awilix', entrant, 'ms'), {
        atLeast: entrant === 'winddown' ? atLeast : 1,
        format: times,
      })
    }
  }
}

export const transient = resolving('transient', 'Transient with 3 singleton dependencies', 3)
export const singleton = resolving('singleton', 'Warm singleton', 1.5)
export const scope = resolving('scope', 'Create, use and close a scope', 3)

export async function request(bench) {
  const title = 'A request: one value, three scoped components, two closers'
  await resolving('request', title, 2, [...OURS, 'awilix', 'awilix-serial', 'inferdi'])(bench)
  await resolving('requestAsync', 'That request through resolveAsync', 1.5, [...OURS, 'awilix'])(
    bench,
  )
}
