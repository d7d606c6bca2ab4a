import type { Vertex } from './vertex.js'

let walks = 0

/**
 * Everything reachable from `roots`, each vertex after those that it leads to, and with its edges
 * left in `links`. An edge that closes a cycle is passed to `onCycle` as a path and is not followed.
 * Depth costs no call stack. `next` must not begin another walk.
 */
export function postorder<T extends Vertex>(
  roots: readonly T[],
  next: (vertex: T) => readonly T[],
  onCycle?: (path: () => T[]) => void,
): T[] {
  const entered = ++walks
  const left = -entered
  const order: T[] = []
  const trail: T[] = []
  const returnTo: number[] = []
  let links = roots
  let index = 0

  while (index < links.length || trail.length > 0) {
    if (index === links.length) {
      const done = trail.pop()!
      done.mark = left
      order.push(done)
      links = trail.length > 0 ? trail[trail.length - 1]!.links : roots
      index = returnTo.pop()!
      continue
    }
    const vertex = links[index++]!
    if (vertex.mark === left) continue
    if (vertex.mark === entered) {
      onCycle?.(cycleTo(vertex, trail))
      continue
    }
    vertex.mark = entered
    trail.push(vertex)
    returnTo.push(index)
    links = vertex.links = next(vertex)
    index = 0
  }
  return order
}

/** It is worked out on demand, as a graph may have as many cycles as edges. */
function cycleTo<T>(vertex: T, trail: readonly T[]): () => T[] {
  return () => [...trail.slice(trail.indexOf(vertex)), vertex]
}
