import { sortAcyclic } from '../graph/check.js'
import {
  type Graph,
  type Plan,
  splitAfterSources,
  startStages,
  teardownPlan,
} from '../graph/order.js'
import { only } from '../lifecycle/teardown.js'
import { listedNames } from './injection.js'
import type { Registry } from './registry.js'
import type { Root } from './root.js'
import type { Slot } from './slot.js'

/**
 * Refuses every mistake in the graph that can be known without a scope. Returns `targets` and what
 * they need, dependencies first.
 */
export function checkAndSort(root: Root, targets: readonly Slot[] | undefined): Slot[] {
  const declared = root.slots().filter((slot) => slot.component.definition && !slot.isReplaced)
  const wanted = targets ?? declared.filter(isEager)
  if (wanted.length < declared.length || targets) {
    // A scope may yet register what a scoped or transient component depends on.
    sortAcyclic(declared, (slot) =>
      slot.lifetime === 'SINGLETON' || !slot.component.definition
        ? slot.needs()
        : root.findAll(listedNames(slot)),
    )
  }
  return sortAcyclic(wanted, (slot) => slot.needs())
}

function isEager({ lifetime, component }: Slot): boolean {
  return lifetime === 'SINGLETON' && !component.definition!.lazy
}

/**
 * Splits what `checkAndSort` gave into groups to be readied one after another. An awilix resolver's
 * needs are unknown until it runs, so within a stage, whatever needs one comes after the rest.
 */
export function startPhases(order: readonly Slot[]): Slot[][] {
  const stages = startStages(order)
  const blind = new Set(
    order.filter(({ component }) => component.resolver && !component.isConstant),
  )
  if (blind.size === 0) return stages
  for (const slot of order) if (slot.needs().some((need) => blind.has(need))) blind.add(slot)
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
  const scopes = root.scopes.list()
  for (const slot of scopes.flatMap((scope) => scope.slots())) {
    for (const need of slot.edges()) need.component.inUse ||= !need.inScope
  }
  const graph = graphOf(root.slots())
  const plan = teardownPlan(graph, (slot) => !slot.inScope && closes(slot), serial)
  if (scopes.length === 0 && !graph.vertices.some((slot) => slot.servesOutside)) return plan
  const [before, after] = splitAfterSources(plan)
  return { ...plan, levels: before.concat(planScopes(scopes, serial).levels, after) }
}

export function planScopes(scopes: readonly Registry[], serial?: boolean): Plan<Slot> {
  if (scopes.length === 1 && scopes[0]!.closers?.size === 1) {
    const [slot] = scopes[0]!.closers.values()
    if (slot!.isCloser) return only(slot!)
  }
  const owners = new Set(scopes)
  const graph = graphOf(scopes.flatMap((scope) => scope.slots()))
  const needs = (slot: Slot): Slot[] => graph.needs(slot).filter((need) => owners.has(need.owner))
  return teardownPlan({ ...graph, needs }, isCloser, serial)
}

export function isCloser(slot: Slot): boolean {
  return slot.isCloser
}

/** One object under several names is closed by one slot, which takes on the others' edges. */
export function graphOf(vertices: readonly Slot[]): Graph<Slot> {
  const shared = new Map<Slot, Slot[]>()
  const share = (from: Slot, to: Slot): void => {
    if (!shared.get(from)?.push(to)) shared.set(from, [to])
  }
  for (const slot of vertices.filter(({ isCloser }) => !isCloser)) {
    const closer = slot.owner.closers?.get(slot.instance)
    if (!closer) continue
    share(slot, closer)
    for (const edge of slot.edges()) if (edge.instance !== slot.instance) share(closer, edge)
  }
  const needs = (slot: Slot): readonly Slot[] => {
    const more = shared.get(slot)
    return more ? [...slot.edges(), ...more] : slot.edges()
  }
  return { vertices, needs }
}
