import { foldDown, foldUp, type Graph } from './graph.js'
import { type Stage, STAGES } from './stages.js'

export interface Staged {
  readonly stage: Stage | undefined
}

/** What a container's plan is made from. Each list has an entry for each node of the graph. */
export interface Places {
  readonly closes: readonly boolean[]
  /** The index in `STAGES` of the stage in which it closes. */
  readonly ranks: readonly number[]
  /** It belongs to a request, or something that does depends on it. */
  readonly servesRequests: readonly boolean[]
  /** It has no stage, it depends on something that closes, and nothing that closes depends on it. */
  readonly looksLikeSource: readonly boolean[]
  /** Handlers may be using it, so it stays out of the first level of its stage. */
  readonly staysBack: readonly boolean[]
  /** It takes the first level of its stage. */
  readonly leads: readonly boolean[]
}

export const SERVICE = STAGES.indexOf('service')

/** The stage in which each node closes: its own, or that of a dependent which closes later. */
export function ranksOf(graph: Graph<Staged>, closes: readonly boolean[]): number[] {
  const { nodes } = graph
  const declared = nodes.map(({ stage }) => (stage ? STAGES.indexOf(stage) : SERVICE))
  // With no stage of its own, a node moves up into that of a server or worker below it.
  const own = foldUp(graph, declared, (it, need, n) => (nodes[n]!.stage ? it : Math.min(it, need)))
  return foldDown(
    graph,
    own.map((it, n) => (closes[n] ? it : -1)),
    (a, b) => Math.max(a, b),
  )
}

export function placesOf(
  graph: Graph<Staged>,
  closes: readonly boolean[],
  isPerRequest: readonly boolean[],
): Places {
  const none = closes.map(() => false)
  const hasNeeds = foldUp(graph, none, (it, below, _, need) => it || below || closes[need]!)
  const isNeeded = foldDown(
    graph,
    none,
    (it, above, dependent) => it || above || closes[dependent]!,
  )
  const servesRequests = foldDown(graph, isPerRequest, (it, above) => it || above)
  const ranks = ranksOf(graph, closes)

  // A stage's first level may hold a server that has no stage, so what handlers use stays out of it.
  // That includes a node with no stage and no edge, which they most likely use undeclared.
  const staysBack = graph.nodes.map(({ stage }, n) => {
    const isAlone = !stage && !hasNeeds[n] && !isNeeded[n]
    return closes[n]! && ranks[n]! >= SERVICE && (servesRequests[n]! || isAlone)
  })
  return {
    closes,
    ranks,
    servesRequests,
    looksLikeSource: graph.nodes.map(({ stage }, n) => !stage && hasNeeds[n]! && !isNeeded[n]),
    staysBack,
    leads: staysBack.map((it, n) => !it && !isNeeded[n]),
  }
}

/** Each node's level: the first of its stage if it leads, or else as late as its needs allow. */
export function levelsOf(graph: Graph<unknown>, places: Places): number[] {
  const { closes, ranks, leads } = places
  const sizes = stageSizes(graph, places)
  let total = 0
  const ends = sizes.map((size) => (total += size))
  const latest = ranks.map((it, n) => (closes[n] ? ends[it]! - (leads[n] ? sizes[it]! : 1) : total))
  return foldUp(graph, latest, (it, need, n) => Math.min(it, closes[n] ? need - 1 : need))
}

/** How many levels each stage needs for its longest chain. */
function stageSizes(graph: Graph<unknown>, { closes, ranks, staysBack }: Places): number[] {
  const depths = foldDown(graph, staysBack.map(Number), (it, above, dependent, need) =>
    ranks[dependent] === ranks[need] ? Math.max(it, above + Number(closes[dependent])) : it,
  )
  const sizes = STAGES.map(() => 0)
  depths.forEach((depth, n) => {
    if (closes[n]) sizes[ranks[n]!] = Math.max(sizes[ranks[n]!]!, depth + 1)
  })
  return sizes
}
