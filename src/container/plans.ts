import { breakingCycles } from '../graph/cycles.js'
import type { Graph, Needs } from '../graph/graph.js'
import { containerPlan, type Plan, scopeLevels } from '../graph/order.js'
import { edgesOf } from './edges.js'
import type { Root, Scope, Slot } from './scope.js'

/** The container's levels, with those of its open scopes behind the last source. */
export function planContainer(root: Root, serial: boolean, closes = isCloser): Plan<Slot> {
  const scopes = new Set(root.openScopes.list())
  const slots = containerSlots(root).concat([...scopes].flatMap((scope) => scope.slots()))
  const roles = {
    closes: (slot: Slot) => !slot.owner.parent && closes(slot),
    closesInScope: (slot: Slot) => slot.isCloser && scopes.has(slot.owner),
    // Only what is declared counts, so that the plan does not depend on what requests have done.
    isPerRequest: ({ component, owner }: Slot) =>
      component.lifetime === 'SCOPED' && !!component.definition && !owner.parent,
  }
  return containerPlan(graphOf(serial ? byAge(slots) : slots), roles, serial)
}

export function planScope(scope: Scope, serial: boolean): Plan<Slot> {
  const levels = chainOf(scope) ?? scopeLevels(scopeGraph(scope, serial), isCloser, serial)
  return { levels, sources: [], quiescent: [] }
}

/** Most requests close one instance, or a few that each stand on the one before. Those need no graph. */
function chainOf({ closers }: Scope): Slot[][] | undefined {
  const levels: Slot[][] = []
  let below: Slot | undefined
  for (const slot of closers?.values() ?? []) {
    if (!slot.isCloser || (below && !edgesOf(slot).includes(below))) return undefined
    levels.push([(below = slot)])
  }
  return levels.reverse()
}

/** Order passes only through the scope's own slots. */
function scopeGraph(scope: Scope, serial: boolean): Graph<Slot> {
  const slots = scope.slots()
  const edges = withSharing(slots)
  const closers = (serial ? byAge(slots) : slots).filter(isCloser)
  return breakingCycles(closers, (slot) => edges(slot).filter(({ owner }) => owner === scope))
}

/** A slot for each of the container's registrations, in their order. */
export function registeredSlots({ scope }: Root): Slot[] {
  return scope.registrations().map((registration) => scope.slotOf(registration))
}

/** Those, and then the slots that it keeps for earlier registrations and for its scopes'. */
export function containerSlots(root: Root): Slot[] {
  const others = root.scope
    .slots()
    .filter((slot) => root.scope.lookUp(slot.component.name)?.slot !== slot)
  return registeredSlots(root).concat(others)
}

export function graphOf(slots: readonly Slot[]): Graph<Slot> {
  return breakingCycles(slots, withSharing(slots))
}

/** One object under several names is closed by one slot, which takes on the others' edges. */
function withSharing(slots: readonly Slot[]): Needs<Slot> {
  let shared: Map<Slot, Slot[]> | undefined
  const share = (from: Slot, to: Slot): void => {
    if (!(shared ??= new Map()).get(from)?.push(to)) shared.set(from, [to])
  }
  for (const slot of slots) {
    const closer = slot.ownsInstance ? undefined : slot.owner.closers?.get(slot.instance)
    if (!closer || closer === slot) continue
    share(slot, closer)
    for (const edge of edgesOf(slot)) if (edge.instance !== slot.instance) share(closer, edge)
  }
  return shared ? (slot) => [...edgesOf(slot), ...(shared!.get(slot) ?? [])] : edgesOf
}

function isCloser(slot: Slot): boolean {
  return slot.isCloser
}

function byAge(slots: readonly Slot[]): Slot[] {
  return slots.toSorted((a, b) => a.age - b.age)
}
