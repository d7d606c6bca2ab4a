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

  const enter = (vertex: T): void => {
    if (vertex.mark === entered) {
      onCycle?.(() => [...trail.slice(trail.indexOf(vertex)), vertex])
    } else if (vertex.mark !== left) {
      vertex.mark = entered
      vertex.links = next(vertex)
      vertex.followed = 0
      trail.push(vertex)
    }
  }

  roots.forEach((root) => {
    enter(root)
    while (trail.length > 0) {
      const vertex = trail[trail.length - 1]!
      if (vertex.followed < vertex.links.length) {
        enter(vertex.links[vertex.followed++]!)
      } else {
        vertex.mark = left
        order.push(trail.pop()!)
      }
    }
  })
  return order
}
