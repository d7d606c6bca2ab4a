/**
 * Everything reachable from `roots`, each node after those that it leads to. An edge that closes
 * a cycle is passed to `onCycle` as a path and is not followed. Depth costs no call stack.
 */
export function postorder<T>(
  roots: Iterable<T>,
  next: (node: T) => readonly T[],
  onCycle?: (path: () => T[]) => void,
): T[] {
  const order: T[] = []
  const finished = new Map<T, boolean>()
  const trail: { node: T; edges: readonly T[]; followed: number }[] = []

  const visit = (node: T): void => {
    const state = finished.get(node)
    if (state === undefined) {
      finished.set(node, false)
      trail.push({ node, edges: next(node), followed: 0 })
    } else if (!state) {
      onCycle?.(() => {
        const nodes = trail.map((step) => step.node)
        return [...nodes.slice(nodes.indexOf(node)), node]
      })
    }
  }

  for (const root of roots) {
    visit(root)
    while (trail.length > 0) {
      const step = trail[trail.length - 1]!
      if (step.followed < step.edges.length) {
        visit(step.edges[step.followed++]!)
      } else {
        trail.pop()
        finished.set(step.node, true)
        order.push(step.node)
      }
    }
  }
  return order
}
