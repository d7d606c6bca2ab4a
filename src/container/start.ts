import { refusingCycles } from '../graph/cycles.js'
import { type Graph, pathTo } from '../graph/graph.js'
import { startStages } from '../graph/order.js'
import { noop } from '../lifecycle/async.js'
import { Progress } from '../lifecycle/progress.js'
import { declaresClose } from './component.js'
import type { Name } from './definition-types.js'
import { knownNeeds, needsOf } from './edges.js'
import { unknownName } from './mistakes.js'
import { planContainer, registeredSlots } from './plans.js'
import { type OnFailure, readyInOrder } from './ready.js'
import { mayBeInHook, refuseDeadlock, resolveAsync } from './resolve-async.js'
import type { Root, Slot } from './scope.js'

/** Readies the components with these names, or else every singleton that is not lazy. */
export async function start(root: Root, names: readonly Name[]): Promise<void> {
  const { scope, lifecycle } = root
  const named = names.map((name) => {
    const slot = scope.find(name)
    if (!slot) throw unknownName(name, scope.registrations())
    return slot
  })
  const graph = checkedGraph(root, names.length > 0 ? named : undefined)
  for (const { registration } of graph.nodes) registration.isUsed = true
  const isSuspect = mayBeInHook(scope)

  const resolvers = named.filter(({ component }) => component.resolver)
  const started = lifecycle.start<Slot>({
    async run(fail) {
      for (const phase of phasesOf(graph)) await readyInOrder(phase, fail)
      await Promise.all(resolvers.map((slot) => startResolver(slot, fail)))
    },
    begun: () => scope.slots().filter(({ progress }) => progress),
    pathTo: (slot) => pathTo(slot, topsOf(graph), knownNeeds),
  })
  if (isSuspect) {
    started.catch(noop)
    await refuseDeadlock(topsOf(graph))
  }
  await started
}

/** Starting an awilix resolver by name means resolving it. */
async function startResolver(slot: Slot, fail: OnFailure): Promise<void> {
  const { scope, lifecycle } = slot.owner.root
  const progress = (slot.progress = new Progress(slot.label, lifecycle.events))
  try {
    await resolveAsync(scope, slot.component.name)
    progress.end()
  } catch (error) {
    progress.end({ error })
    fail(slot, error)
  }
}

/** The teardown levels of what is built, and of what a `start()` would add to it. */
export function forecast(root: Root): readonly (readonly Slot[])[] {
  const due = new Set(root.lifecycle.teardown ? [] : checkedGraph(root, undefined).nodes)
  const closes = (slot: Slot): boolean =>
    slot.isCloser ||
    (due.has(slot) &&
      (!!slot.component.definition?.run || (!slot.hasValue && declaresClose(slot.component))))
  return planContainer(root, false, closes).levels
}

/** What is to start. Every mistake that can be known without a scope is refused, wherever it is. */
function checkedGraph(root: Root, named: readonly Slot[] | undefined): Graph<Slot> {
  const declared = registeredSlots(root).filter(({ component }) => component.definition)
  const targets = named ?? declared.filter(isEager)
  if (named || targets.length < declared.length) {
    // A scope may yet register what a scoped or transient component depends on.
    refusingCycles(declared, (slot) =>
      slot.component.lifetime === 'SINGLETON' ? needsOf(slot) : knownNeeds(slot),
    )
  }
  return refusingCycles(targets, needsOf)
}

function isEager({ component }: Slot): boolean {
  return component.lifetime === 'SINGLETON' && !component.definition!.lazy
}

/**
 * The groups that are readied one after another. An awilix resolver's needs are unknown until it
 * runs, so within a stage, whatever needs one comes after the rest.
 */
function phasesOf(graph: Graph<Slot>): Slot[][] {
  const stages = startStages(graph)
  const blind = new Set(graph.nodes.filter(({ component: it }) => it.resolver && !it.isConstant))
  if (blind.size === 0) return stages
  for (const slot of stages.flat()) if (needsOf(slot).some((it) => blind.has(it))) blind.add(slot)
  return stages.flatMap((stage) => [
    stage.filter((slot) => !blind.has(slot)),
    stage.filter((slot) => blind.has(slot)),
  ])
}

/** The nodes that nothing depends on. */
function topsOf({ nodes, edges }: Graph<Slot>): Slot[] {
  const needed = new Set(edges.flat())
  return nodes.filter((_, number) => !needed.has(number))
}
