/** What a node depends on. */
export type Needs<T> = (node: T) => readonly T[]

/** For each node's number, the numbers of the nodes that it depends on. */
export type Edges = readonly (readonly number[])[]

/** A graph without a cycle, as a value. A node's number is its index in `nodes`. */
export interface Graph<T> {
  readonly nodes: readonly T[]
  readonly edges: Edges
  /** Every number, each after those that it depends on. */
  readonly order: readonly number[]
}

/** `roots`, and everything that they depend on. */
export function reachable<T>(roots: Iterable<T>, needs: Needs<T>): T[] {
  const found = new Set(roots)
  for (const node of found) for (const need of needs(node)) found.add(need)
  return [...found]
}

/** The shortest path from one of `roots` down to `target`. */
export function pathTo<T>(target: T, roots: readonly T[], needs: Needs<T>): T[] {
  const dependents = new Map<T, T | undefined>(roots.map((root) => [root, undefined]))
  for (const node of dependents.keys()) {
    for (const need of needs(node)) if (!dependents.has(need)) dependents.set(need, node)
  }
  const path = [target]
  for (let next = dependents.get(target); next; next = dependents.get(next)) path.push(next)
  return path.reverse()
}

/** Numbers `roots` in the order given, and then everything that they depend on. */
export function numberNodes<T>(roots: readonly T[], needs: Needs<T>): Omit<Graph<T>, 'order'> {
  const nodes: T[] = []
  const numbers = new Map<T, number>()
  const numberOf = (node: T): number => {
    let number = numbers.get(node)
    if (number === undefined) numbers.set(node, (number = nodes.push(node) - 1))
    return number
  }
  for (const root of roots) numberOf(root)
  const edges: number[][] = []
  for (const node of nodes) {
    const numbered: number[] = []
    for (const need of needs(node)) numbered.push(numberOf(need))
    edges.push(numbered)
  }
  return { nodes, edges }
}

/**
 * Sorts dependencies first, by a depth-first walk that needs no call stack. An edge that closes a
 * cycle is not followed, and the first such cycle is returned as a path.
 */
export function sort(edges: Edges): { order: number[]; cycle: number[] | undefined } {
  const order: number[] = []
  let cycle: number[] | undefined
  // How many of each node's edges the walk has taken. One more than it has means "sorted".
  const taken = edges.map(() => 0)
  const path: number[] = []
  for (let root = 0; root < edges.length; root++) {
    if (taken[root] === 0) path.push(root)
    while (path.length > 0) {
      const node = path[path.length - 1]!
      const index = taken[node]!++
      const need = index < edges[node]!.length ? edges[node]![index]! : undefined
      if (need === undefined) order.push(path.pop()!)
      else if (taken[need] === 0) path.push(need)
      else if (taken[need]! <= edges[need]!.length)
        cycle ??= [...path.slice(path.indexOf(need)), need]
    }
  }
  return { order, cycle }
}

/** Takes in the value `other` from across the edge between `dependent` and `need`. */
type Combine<V> = (value: V, other: V, dependent: number, need: number) => V

/** A value for each node: its `own`, combined with those of the nodes that it depends on. */
export function foldUp<V>(
  { edges, order }: Graph<unknown>,
  own: readonly V[],
  combine: Combine<V>,
): V[] {
  const values = [...own]
  order.forEach((n) =>
    edges[n]!.forEach((need) => (values[n] = combine(values[n]!, values[need]!, n, need))),
  )
  return values
}

/** A value for each node: its `own`, combined with those of the nodes that depend on it. */
export function foldDown<V>(
  { edges, order }: Graph<unknown>,
  own: readonly V[],
  combine: Combine<V>,
): V[] {
  const values = [...own]
  order
    .toReversed()
    .forEach((n) =>
      edges[n]!.forEach((need) => (values[need] = combine(values[need]!, values[n]!, n, need))),
    )
  return values
}

/** For each node, the nodes that depend on it. */
export function reverse(edges: Edges): Edges {
  const dependents = edges.map((): number[] => [])
  edges.forEach((needs, node) => {
    for (const need of needs) dependents[need]!.push(node)
  })
  return dependents
}
