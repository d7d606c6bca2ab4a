import type { LifetimeType } from 'awilix'
import { reachable } from '../graph/graph.js'
import type { Waiter } from '../lifecycle/work.js'
import type { Component } from './component.js'
import { outlives, tooLate, unknownName } from './mistakes.js'
import type { Slot } from './scope.js'

const LIFESPAN: Record<LifetimeType, number> = { TRANSIENT: 0, SCOPED: 1, SINGLETON: 2 }

export function isLonger(a: LifetimeType, b: LifetimeType): boolean {
  return LIFESPAN[a] > LIFESPAN[b]
}

export function isTransient({ component }: Slot): boolean {
  return component.lifetime === 'TRANSIENT' && !component.isConstant
}

/** The slots of the names that `slot` lists. Refuses a name that is unknown, or lives too short. */
export function needsOf(slot: Slot): readonly Slot[] {
  if (slot.needs) return slot.needs
  if (slot.component.lifetime !== 'SINGLETON') return lookUpNeeds(slot)
  const { revision } = slot.owner
  if (slot.checked?.revision !== revision) slot.checked = { revision, needs: singletonNeeds(slot) }
  return slot.checked.needs
}

/** A singleton must not reach anything scoped through a transient either. */
function singletonNeeds(slot: Slot): Slot[] {
  const needs = lookUpNeeds(slot)
  if (!needs.some(isTransient)) return needs
  const below = reachable(needs, (need) => (isTransient(need) ? lookUpNeeds(need) : []))
  const scoped = below.find(
    ({ component }) => component.lifetime === 'SCOPED' && !isLeakSafe(component),
  )
  if (scoped) throw outlives(slot, scoped.component)
  return needs
}

/** Like `needsOf`, but it passes over what is unknown, and refuses nothing. */
export function knownNeeds({ needs, component, owner }: Slot): readonly Slot[] {
  return (
    needs ??
    (component.listed.length > 0 ? component.listed.flatMap((name) => owner.find(name) ?? []) : [])
  )
}

/** Everything that has to close after `slot`. */
export function edgesOf(slot: Slot): readonly Slot[] {
  return slot.learnt ? [...slot.learnt, ...knownNeeds(slot)] : knownNeeds(slot)
}

/** For walks that only look for what has yet to become ready. */
export function unreadyEdges(slot: Slot): readonly Slot[] {
  return slot.state === 'ready' ? [] : edgesOf(slot)
}

/** Records that `reader` has resolved `slot`. */
export function learn(reader: Slot, slot: Slot): void {
  if (slot === reader || reader.learnt?.has(slot)) return
  // A transient's slot outlives the scopes that its factory opens, and must not keep them alive.
  if (isTransient(reader) && slot.owner.parent && slot.owner !== reader.owner) return
  ;(reader.learnt ??= new Set()).add(slot)
  if (!reader.closing) reader.owner.replan()
}

/**
 * Whether a build of `slot` needs the source `member` to stay open. A scope's build is part of a
 * request, so it never holds up a real server, which has to begin its drain and wait for it there.
 */
export function reaches(slot: Slot, member: Waiter): boolean {
  return !(slot.owner.parent && member.stage) && reachable([slot], edgesOf).includes(member as Slot)
}

/** Refuses to build `slot` on top of anything that has begun to close. */
export function assertOpen(slot: Slot, needs: readonly Slot[]): void {
  // What is below an instance that has yet to close is open too.
  const reached = reachable(needs, (need) => (need.isCloser ? [] : edgesOf(need)))
  // A request may use the server that is draining it.
  const mayUseSource = slot.component.lifetime !== 'SINGLETON'
  const closed = reached.find((need) => need.closing && !(need.isSource && mayUseSource))
  if (closed) throw tooLate(slot, closed)
}

/** awilix's word for what may be kept by something that outlives it. */
export function isLeakSafe({ isConstant, resolver }: Component): boolean {
  return isConstant || resolver?.isLeakSafe === true
}

function lookUpNeeds(slot: Slot): Slot[] {
  const { component, owner } = slot
  return component.listed.map((name) => {
    const need = owner.find(name)
    if (!need) throw unknownName(name, owner.registrations(), slot)
    const { lifetime } = need.component
    // awilix's rule under `strict`. Without it, only a scoped need of a singleton is a mistake.
    const isChecked =
      lifetime === 'SCOPED' || (lifetime === 'TRANSIENT' && owner.root.options.strict)
    if (isChecked && isLonger(component.lifetime, lifetime) && !isLeakSafe(need.component)) {
      throw outlives(slot, need.component)
    }
    return need
  })
}
