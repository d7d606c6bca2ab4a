import { sortAcyclic } from '../graph/check.js'
import { type Graph, type Plan, startStages, teardownPlan } from '../graph/order.js'
import { only } from '../lifecycle/teardown.js'
import { listedNames } from './injection.js'
import type { Registry } from './registry.js'
import type { Root } from './root.js'
import type { Slot } from './slot.js'

/** Refuses every mistake in the graph that can be known without a scope. */
export function checkGraph(root: Root): void {
  const declared = [...root.slots.values()].filter((slot) => slot.component.definition)
  // A scope may yet register what a scoped or transient component depends on.
  sortAcyclic(declared, (slot) =>
    slot.lifetime === 'SINGLETON' || !slot.component.definition
      ? slot.needs()
      : listedNames(slot).flatMap((name) => root.find(name) ?? []),
  )
}

/** What a `start()` without names is for. */
export function eagerSlots(root: Root): Slot[] {
  return [...root.slots.values()].filter(
    ({ lifetime, component: { definition } }) =>
      definition && lifetime === 'SINGLETON' && !definition.lazy,
  )
}

/**
 * `targets` and what they need, in groups to be readied one after another. An awilix resolver's
 * needs are unknown until it runs, so within a stage, whatever needs one comes after the rest.
 */
export function startPhases(targets: Slot[]): Slot[][] {
  const stages = startStages({ vertices: targets, needs: (slot) => slot.needs() })
  const blind = new Set<Slot>()
  for (const slot of sortAcyclic(targets, (next) => next.needs())) {
    const { resolver, isConstant } = slot.component
    if (resolver ? !isConstant : slot.needs().some((need) => blind.has(need))) blind.add(slot)
  }
  return stages.flatMap((stage) => [
    stage.filter((slot) => !blind.has(slot)),
    stage.filter((slot) => blind.has(slot)),
  ])
}

/** The container's own levels, with those of its open scopes behind the last source. */
export function planRoot(
  root: Root,
  closes: (slot: Slot) => boolean,
  serial?: boolean,
): Plan<Slot> {
  const plan = teardownPlan(graphOf([root]), (slot) => !slot.inScope && closes(slot), serial)
  const scopes = root.scopes.list()
  if (scopes.length === 0) return plan
  const sources = new Set(plan.sources)
  const at = plan.levels.findLastIndex((level) => level.some((slot) => sources.has(slot))) + 1
  const { levels } = plan
  return {
    ...plan,
    levels: levels.slice(0, at).concat(planScopes(scopes, serial).levels, levels.slice(at)),
  }
}

export function planScopes(scopes: readonly Registry[], serial?: boolean): Plan<Slot> {
  if (scopes.length === 1 && scopes[0]!.closers?.size === 1) {
    const [slot] = scopes[0]!.closers.values()
    if (slot!.hooks) return only(slot!)
  }
  const owners = new Set(scopes)
  const graph = graphOf(scopes)
  const needs = (slot: Slot): Slot[] => graph.needs(slot).filter((need) => owners.has(need.owner))
  return teardownPlan({ ...graph, needs }, hasHooks, serial)
}

export function hasHooks(slot: Slot): boolean {
  return slot.hooks !== undefined
}

/** One object under several names is closed by one slot, which takes on the others' edges. */
export function graphOf(registries: readonly Registry[]): Graph<Slot> {
  const vertices = registries.flatMap((registry) => [...registry.slots.values()])
  const shared = new Map<Slot, Slot[]>()
  const share = (slot: Slot, edges: Slot[]): Map<Slot, Slot[]> =>
    shared.set(slot, (shared.get(slot) ?? []).concat(edges))
  for (const slot of vertices) {
    const closer = slot.owner.closers?.get(slot.instance)
    if (!closer || closer === slot) continue
    const edges = slot.edges().filter((edge) => edge.instance !== slot.instance)
    share(closer, edges)
    share(slot, [closer])
  }
  const needs = (slot: Slot): Slot[] => {
    const more = shared.get(slot)
    return more ? slot.edges().concat(more) : slot.edges()
  }
  return { vertices, needs }
}
