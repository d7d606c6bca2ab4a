import { WinddownError } from '../errors.js'
import { abridge, show } from '../text.js'
import type { Vertex } from './vertex.js'
import { postorder } from './walk.js'

interface Labelled {
  readonly label: string
}

/** Everything that `roots` need, dependencies first. A cycle is refused, with its path. */
export function sortAcyclic<T extends Vertex>(
  roots: readonly T[],
  needs: (node: T) => readonly T[],
): T[] {
  return postorder(roots, needs, (path) => {
    throw cycleError(path())
  })
}

export function cycleError(path: readonly Labelled[]): WinddownError {
  return new WinddownError(
    'CYCLE',
    `Component ${show(path[0]!.label)} depends on itself: ${showPath(path)}. ` +
      'Remove one of these edges, or move what they share into a component of its own.',
  )
}

export function showPath(path: readonly Labelled[]): string {
  return abridge(path, (node) => show(node.label).slice(1, -1)).join(' -> ')
}
