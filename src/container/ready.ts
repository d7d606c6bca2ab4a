// The async side of resolving: building and starting each component once its needs are ready.
// A step that has nothing to wait for returns no promise, so a synchronous graph starts at once.
import { isPromise } from 'node:util/types'
import { cycleError, refusingCycles } from '../graph/cycles.js'
import { reachable } from '../graph/graph.js'
import type { StartContext } from '../lifecycle/adapter.js'
import { andThen, deferred, isOwnPromise, noop, type Step } from '../lifecycle/async.js'
import { Progress } from '../lifecycle/progress.js'
import { Attempt } from './attempt.js'
import type { Deps, Name } from './definition-types.js'
import { isTransient, needsOf, unreadyEdges } from './edges.js'
import { callCreate, create } from './factories.js'
import { hiddenNeed, NotReadyError, tooLate } from './mistakes.js'
import { assertBuildable, emptyDeps, supplyNeed } from './resolve.js'
import { discard, withRetries } from './retry.js'
import { beginRunning } from './running.js'
import type { Slot } from './scope.js'

export type OnFailure = (slot: Slot, error: unknown) => void

/**
 * Readies `targets` and what they need. The container's slots are sorted first, so that depth costs
 * no stack. A scope's are few, and each request pays for them, so they are simply followed down.
 */
export function ready(targets: readonly Slot[], dependents: readonly Slot[] = []): Step {
  for (const slot of targets) {
    if (!isUnready(slot)) continue
    if (dependents.includes(slot))
      throw cycleError([...dependents.slice(dependents.indexOf(slot)), slot])
    if (slot.readying) continue
    if (slot.owner.parent) void bringUp(slot, dependents)
    else void readyInOrder(sortUnready(slot))?.catch(noop)
  }
  return whenReady(targets)
}

/** Readies each slot as soon as its needs are ready. They have to come before it, or be ready. */
export function readyInOrder(slots: readonly Slot[], onFailure?: OnFailure): Step {
  for (const slot of slots) {
    if (slot.readying && onFailure) slot.readying.catch((error) => onFailure(slot, error))
    else if (!slot.readying && isUnready(slot)) void bringUp(slot, [], onFailure)
  }
  return whenReady(slots)
}

/** A new instance of a declared transient whose needs are ready, or the promise of one. */
export function makeWhenReady(slot: Slot): unknown {
  const needs = needsOf(slot)
  const deps = emptyDeps(slot)
  const make = (): unknown => {
    assertBuildable(slot, needs)
    return callCreate(slot, deps)
  }
  return andThen(gatherReady(slot, needs, deps), make)
}

/** An awilix resolver only builds the definitions that it reads. This starts those below `slots`. */
export function startHidden(slots: readonly Slot[], dependent?: Slot): Step {
  const below = reachable(slots, unreadyEdges)
  if (dependent && below.includes(dependent)) return undefined
  const built = below.filter((slot) => slot.hasValue && slot.owner.keeps(slot))
  if (built.some(isUnready)) return ready(built)
  for (const slot of built) if (slot.state === 'built') slot.state = 'ready'
  return undefined
}

function sortUnready(target: Slot): Slot[] {
  const { nodes, order } = refusingCycles([target], (slot) => needsOf(slot).filter(isUnready))
  return order.map((number) => nodes[number]!)
}

function isUnready({ component, state, closing, readying }: Slot): boolean {
  return state !== 'ready' && !!component.definition && (!closing || !!readying)
}

function whenReady(slots: readonly Slot[]): Step {
  let waits: Promise<void>[] | undefined
  for (const { readying } of slots) if (readying) (waits ??= []).push(readying)
  return waits && (waits.length === 1 ? waits[0] : Promise.all(waits))
}

/** Takes one slot to `ready`. Its outcome is `slot.readying`, which is there before any hook runs. */
async function bringUp(
  slot: Slot,
  dependents: readonly Slot[],
  onFailure?: OnFailure,
): Promise<void> {
  const { promise, resolve, reject } = deferred()
  slot.readying = promise
  try {
    const needs = needsOf(slot)
    const waiting = slot.owner.parent ? ready(needs, [...dependents, slot]) : whenReady(needs)
    if (waiting) await waiting
    if (!isTransient(slot)) {
      assertUninterrupted(slot)
      const { parent, root } = slot.owner
      if (!parent) slot.progress = new Progress(slot.label, root.lifecycle.events)
      const trying = withRetries(slot, () => buildAndStart(slot, needs))
      if (trying) await trying
      if (!slot.closing) slot.state = 'ready'
      slot.progress?.end()
      if (!parent) beginRunning(slot)
    }
    slot.readying = undefined
    resolve()
  } catch (error) {
    if (slot.progress?.status === 'waiting') slot.progress.end({ error })
    onFailure?.(slot, error)
    await discard(slot, error)
    slot.readying = undefined
    promise.catch(noop)
    reject(error)
  }
}

function buildAndStart(slot: Slot, needs: readonly Slot[]): Step {
  // A `resolve` has begun the build, possibly further down this very call stack.
  if (slot.state === 'creating')
    return Promise.resolve(slot.arriving).then(() => buildAndStart(slot, needs))
  return andThen(build(slot, needs), () => runStartHooks(slot))
}

function build(slot: Slot, needs: readonly Slot[]): Step {
  // A value exists already, but the resolvers that it lists may not.
  if (slot.state !== 'empty' && !slot.component.isConstant) return undefined
  const deps = emptyDeps(slot)
  // Gathering takes time and runs factories, so much may have happened by the end of it.
  const createIfDue = (): Step => {
    if (slot.state !== 'empty') return slot.arriving
    assertUninterrupted(slot)
    assertBuildable(slot, needs)
    create(slot, needs, deps)
    return slot.arriving
  }
  return andThen(gatherReady(slot, needs, deps), createIfDue)
}

/** Runs the definition's `start`, and then its adapter's `ready`. */
function runStartHooks(slot: Slot): Step {
  const assertAccepted = (): undefined => {
    if (slot.refusal) throw slot.refusal.error
  }
  assertAccepted()
  const { instance, attachment } = slot
  const definition = slot.component.definition!
  slot.registration.isUsed = true
  if (!definition.start && !attachment) return undefined
  const run = (name: 'start' | 'ready', hook: (context: StartContext) => unknown): Step => {
    assertUninterrupted(slot)
    if (slot.closing) throw tooLate(slot, slot)
    slot.state = 'starting'
    const attempt = new Attempt(slot, name)
    const result = attempt.follow(attempt.run(hook))
    return isOwnPromise(result) ? result : undefined
  }
  const { start: startHook } = definition
  const readyHook = slot.ownsInstance ? attachment?.ready?.bind(attachment) : undefined
  const started = startHook && run('start', (context) => startHook(instance, context))
  return andThen(
    andThen(started, () => readyHook && run('ready', readyHook)),
    assertAccepted,
  )
}

/** Fills `deps` for a slot whose declared needs are ready, with all async ones under way at once. */
function gatherReady(slot: Slot, needs: readonly Slot[], deps: Deps): Step {
  assertBuildable(slot, needs)
  let waits: Promise<unknown>[] | undefined
  for (let index = 0; index < needs.length; index++) {
    const need = needs[index]!
    const name = index < slot.component.injected ? need.component.name : undefined
    if (name === undefined && (need.hasValue || isTransient(need))) continue
    const value = obtain(slot, need)
    if (isPromise(value)) (waits ??= []).push(putWhenSettled(deps, name, value))
    else if (name !== undefined) deps[name] = value
  }
  const startTheRest = (): Step =>
    slot.learnt || needs.some(mayHideNeeds)
      ? startHidden([...needs, ...(slot.learnt ?? [])], slot)
      : undefined
  return andThen(waits && Promise.all(waits), startTheRest)
}

function putWhenSettled(
  deps: Deps,
  name: Name | undefined,
  value: Promise<unknown>,
): Promise<unknown> {
  const wait = value.then((settled) => {
    if (name !== undefined) deps[name] = settled
  })
  // A later need may throw, and then nothing awaits this one.
  wait.catch(noop)
  return wait
}

function obtain(slot: Slot, need: Slot): unknown {
  if (need.component.definition) {
    return isTransient(need) ? makeWhenReady(need) : supplyNeed(slot, need)
  }
  // A resolver may come upon an async component that the graph knew nothing about.
  const explain = (error: unknown): never => {
    throw error instanceof NotReadyError ? hiddenNeed(slot, need, error) : error
  }
  try {
    const value = supplyNeed(slot, need)
    return isPromise(value) ? value.catch(explain) : value
  } catch (error) {
    return explain(error)
  }
}

function mayHideNeeds({ component, learnt, state }: Slot): boolean {
  return state === 'built' && !!component.resolver && !!learnt
}

/** Once a start-up has been cut short, no further hook of the container's begins. */
function assertUninterrupted({ owner }: Slot): void {
  const { interruption } = owner.root.lifecycle
  if (interruption && !owner.parent) throw interruption
}
