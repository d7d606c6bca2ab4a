import { isPromise } from 'node:util/types'
import { postorder } from '../graph/walk.js'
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

/** The slots behind `listedNames`. Refuses a name that is unknown, or that lives too short. */
export function findNeeds(slot: Slot): Slot[] {
  const { context } = slot
  const needs = listedNames(slot).map((name) => {
    const need = context.find(name)
    if (!need) throw unknownName(name, context.names(), slot)
    return need
  })
  const short = needs.find((need) => isTooShort(need, slot))
  if (short) throw outlives(slot, short)
  if (slot.lifetime === 'SINGLETON' && needs.some(isTransient)) {
    const reached = postorder(needs, (need) => (isTransient(need) ? need.needs() : []))
    const scoped = reached.find((need) => need.lifetime === 'SCOPED')
    if (scoped) throw outlives(slot, scoped)
  }
  return needs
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
export function gather(slot: Slot, deps: Deps, mayWait: boolean): Promise<unknown> | undefined {
  const injected = slot.component.definition!.create ? slot.component.definition!.dependsOn : []
  let waits: Promise<unknown>[] | undefined
  slot.needs().forEach((need, index) => {
    const name = injected?.[index]
    // Only an awilix resolver can be unbuilt by now, and building is all that readies one.
    if (name === undefined && (!mayWait || need.built || isTransient(need))) return
    const put = (value: unknown): void => {
      if (name !== undefined) deps[name] = value
    }
    const explain = (error: unknown): never => {
      const hidden = mayWait && need.component.resolver && error instanceof NotReadyError
      throw hidden ? hiddenNeed(slot, need, error) : error
    }
    try {
      const value = need.supply(slot.context, mayWait)
      if (!isPromise(value)) put(value)
      else if (mayWait) (waits ??= []).push(value.then(put, explain))
      else throw new NotReadyError(need)
    } catch (error) {
      if (waits) void Promise.allSettled(waits)
      explain(error)
    }
  })
  return waits && Promise.all(waits)
}

/** The declared components that awilix resolvers built on behalf of `slot`, but did not start. */
export function hiddenNeeds(slot: Slot): Slot[] {
  const resolvers = slot.needs().filter(({ component }) => component.resolver)
  if (resolvers.length === 0) return resolvers
  const reached = postorder(resolvers, (next) =>
    next.ready && next.component.definition ? [] : next.edges(),
  )
  return reached.includes(slot) ? [] : reached.filter((next) => next.built && !next.ready)
}
