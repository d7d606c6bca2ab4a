import { isPromise } from 'node:util/types'
import { postorder } from '../graph/walk.js'
import { noop, type Step } from '../lifecycle/async.js'
import { makeReady } from '../lifecycle/startup.js'
import { hiddenNeed, NotReadyError, outlives, unknownName } from './mistakes.js'
import type { Slot } from './slot.js'
import type { Name } from './types.js'

export type Deps = Record<Name, unknown>

const LIFESPAN = { TRANSIENT: 0, SCOPED: 1, SINGLETON: 2 }

/** The names that a declared slot lists: first those that are injected, then the others. */
export function listedNames(slot: Slot): readonly Name[] {
  const { dependsOn = [], closesBefore } = slot.component.definition!
  return closesBefore ? [...dependsOn, ...closesBefore] : dependsOn
}

/** Refuses a declared slot that lists a name which is unknown, or which lives too short. */
export function checkNeeds(slot: Slot, needs: readonly Slot[]): void {
  const { context } = slot
  const names = listedNames(slot)
  if (needs.length < names.length) {
    throw unknownName(
      names.find((name) => !context.lookUp(name))!,
      context.names(),
      slot,
    )
  }
  if (needs.every(({ lifetime }) => lifetime === 'SINGLETON')) return
  const short = needs.find((need) => isTooShort(need, slot))
  if (short) throw outlives(slot, short)
  if (slot.lifetime !== 'SINGLETON') return
  const transients = new Set(needs.filter(isTransient))
  for (const transient of transients) {
    for (const need of transient.needs()) {
      if (need.lifetime === 'SCOPED') throw outlives(slot, need)
      if (isTransient(need)) transients.add(need)
    }
  }
}

/** awilix's rule under `strict`. Without it, only a scoped need of a singleton is a mistake. */
function isTooShort(need: Slot, dependent: Slot): boolean {
  if (LIFESPAN[need.lifetime] >= LIFESPAN[dependent.lifetime]) return false
  if (need.component.isConstant || need.component.resolver?.isLeakSafe) return false
  return need.lifetime === 'SCOPED' || dependent.context.container.options.strict === true
}

export function isTransient(slot: Slot): boolean {
  return slot.lifetime === 'TRANSIENT' && !slot.component.isConstant
}

/**
 * Fills `deps` with what `slot` depends on. If some of it is still to come, it returns the wait
 * for that, or throws if it may not wait.
 */
export function gather(slot: Slot, deps: Deps, mayWait: boolean): Step {
  const { create, dependsOn } = slot.component.definition!
  const needs = slot.needs()
  let waits: Promise<unknown>[] | undefined
  try {
    for (let index = 0; index < needs.length; index++) {
      const need = needs[index]!
      const name = create && dependsOn?.[index]
      // Only an awilix resolver can be unbuilt by now, and building is all that readies one.
      if (name === undefined && (!mayWait || need.built || isTransient(need))) continue
      const { resolver, isConstant } = need.component
      const value = mayWait && resolver ? obtain(slot, need) : need.supply(slot.context, mayWait)
      // What a declared component holds has been awaited already.
      if ((need.built && !isConstant) || !isPromise(value)) {
        if (name !== undefined) deps[name] = value
      } else if (mayWait) {
        ;(waits ??= []).push(putWhenSettled(deps, name, value))
      } else {
        value.catch(noop)
        throw new NotReadyError(need)
      }
    }
  } catch (error) {
    if (waits) void Promise.allSettled(waits)
    throw error
  }
  return waits && Promise.all(waits)
}

/** Gathers, and then starts whatever the awilix resolvers among its needs have only built. */
export function gatherReady(slot: Slot, deps: Deps): Step {
  const readyTheRest = (): Step => readyHiddenNeeds(slot.needs(), slot)
  const gathering = gather(slot, deps, true)
  return gathering ? gathering.then(readyTheRest) : readyTheRest()
}

async function putWhenSettled(deps: Deps, name: Name | undefined, value: unknown): Promise<void> {
  const settled = await value
  if (name !== undefined) deps[name] = settled
}

/** An awilix resolver may come upon an async component that the graph knew nothing about. */
function obtain(slot: Slot, need: Slot): unknown {
  const explain = (error: unknown): never => {
    throw error instanceof NotReadyError ? hiddenNeed(slot, need, error) : error
  }
  try {
    const value = need.supply(slot.context, true)
    return isPromise(value) ? value.catch(explain) : value
  } catch (error) {
    return explain(error)
  }
}

/** Starts the declared components that the awilix resolvers among `slots` have only built. */
export function readyHiddenNeeds(slots: readonly Slot[], dependent?: Slot): Step {
  if (!slots.some(mayHideNeeds)) return undefined
  const reached = postorder(slots.filter(mayHideNeeds), (slot) =>
    !slot.ready || mayHideNeeds(slot) ? slot.edges() : [],
  )
  if (dependent && reached.includes(dependent)) return undefined
  const unstarted = reached.filter((slot) => slot.built && !slot.ready)
  if (unstarted.length > 0) return makeReady(unstarted)
  for (const slot of reached) slot.isVetted = true
  return undefined
}

function mayHideNeeds({ component, learnt, isVetted }: Slot): boolean {
  return component.resolver !== undefined && learnt !== undefined && !isVetted
}
