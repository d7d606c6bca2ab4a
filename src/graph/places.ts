import { foldDown, foldUp, type Graph } from './graph.js'
import { type Stage, STAGES } from './stages.js'

export interface Staged {
  readonly stage: Stage | undefined
}

/** Where a node closes at the earliest, and why. */
export interface Place {
  readonly closes: boolean
  /** The index in `STAGES` of the stage in which it closes. */
  readonly rank: number
  /** How many levels of that stage close before it. */
  readonly depth: number
  /** Something that closes depends on it, directly or not. */
  readonly isNeeded: boolean
  /** It depends on something that closes, directly or not. */
  readonly hasNeeds: boolean
  /** It belongs to a request, or something that does depends on it. */
  readonly servesRequests: boolean
  /** It takes the first level of its stage. */
  readonly leads: boolean
}

export const SERVICE = STAGES.indexOf('service')

/** Puts each node in its stage, or behind its dependents if they close later than that. */
export function placeEarliest<T extends Staged>(
  graph: Graph<T>,
  closes: (node: T) => boolean,
  isPerRequest: (node: T) => boolean = () => false,
): Place[] {
  const alone = foldUp<Pick<Place, 'closes' | 'rank' | 'hasNeeds'>>(graph, (number, below) => {
    const node = graph.nodes[number]!
    // With no stage of its own, it moves up into that of a server or worker below it.
    const highest = below.reduce((rank, need) => Math.min(rank, need.rank), SERVICE)
    return {
      closes: closes(node),
      rank: node.stage ? STAGES.indexOf(node.stage) : highest,
      hasNeeds: below.some((need) => need.closes || need.hasNeeds),
    }
  })

  return foldDown<Place>(graph, (number, above) => {
    const node = graph.nodes[number]!
    const { closes, hasNeeds } = alone[number]!
    const rank = above.reduce((r, it) => Math.max(r, it.rank), closes ? alone[number]!.rank : -1)
    let depth = above.reduce((d, it) => (it.rank === rank ? Math.max(d, depthAfter(it)) : d), 0)
    const isNeeded = above.some((it) => it.closes || it.isNeeded)
    const servesRequests = isPerRequest(node) || above.some((it) => it.servesRequests)

    // A stage's first level may hold a server that has no stage, so what handlers use stays out of
    // it. That includes a node with no stage and no edge: they most likely use it undeclared.
    const isAlone = !node.stage && !isNeeded && !hasNeeds
    const isUsedByHandlers = closes && rank >= SERVICE && (servesRequests || isAlone)
    if (isUsedByHandlers) depth ||= 1
    const leads = !isNeeded && !isUsedByHandlers
    return { closes, rank, depth, isNeeded, hasNeeds, servesRequests, leads }
  })
}

/** Each node's level: the first of its stage if it leads, or else as late as its needs allow. */
export function placeLatest(graph: Graph<unknown>, places: readonly Place[]): number[] {
  const sizes = STAGES.map(() => 0)
  for (const { closes, rank, depth } of places) {
    if (closes) sizes[rank] = Math.max(sizes[rank]!, depth + 1)
  }
  let total = 0
  const ends = sizes.map((size) => (total += size))

  return foldUp<number>(graph, (number, below) => {
    const { closes, rank, leads } = places[number]!
    const bound = below.reduce((a, b) => Math.min(a, b), closes ? ends[rank]! : total)
    if (!closes) return bound
    return leads ? ends[rank]! - sizes[rank]! : bound - 1
  })
}

function depthAfter({ closes, depth }: Place): number {
  return closes ? depth + 1 : depth
}
