// Where the two kinds of factory are called: a definition's `create`, and an awilix resolver.
import { isPromise } from 'node:util/types'
import type { StartContext } from '../lifecycle/adapter.js'
import { isOwnPromise, isThenable, noop } from '../lifecycle/async.js'
import { traced } from '../lifecycle/tracing.js'
import type { Task } from '../lifecycle/work.js'
import { show } from '../text.js'
import { Attempt } from './attempt.js'
import { checkLifetime } from './awilix-rules.js'
import type { Component } from './component.js'
import type { Deps } from './definition-types.js'
import { reaches } from './edges.js'
import { claim, keep } from './keep.js'
import { NotReadyError } from './mistakes.js'
import type { Root, Scope, Slot } from './scope.js'

/** Fills the slot of a definition. If its `create` is async, `slot.arriving` is the wait for it. */
export function create(slot: Slot, needs: readonly Slot[], deps: Deps): void {
  slot.state = 'creating'
  slot.needs = needs
  let result: unknown
  try {
    result = callCreate(slot, deps)
  } catch (error) {
    slot.empty()
    throw error
  }
  if (!isOwnPromise(result)) return keep(slot, result, deps)
  takeOnArrival(slot, result, (instance) => keep(slot, instance, deps))
}

export function callCreate(slot: Slot, deps: Deps): unknown {
  const { component, owner } = slot
  const attempt = new Attempt(slot, 'create')
  const outer = enter(owner.root, component, slot)
  try {
    const result = attempt.follow(
      attempt.run((context) => component.definition!.create!(deps, context)),
    )
    slot.registration.isUsed = true
    return result
  } finally {
    leave(owner.root, outer)
  }
}

/** `callCreate` for use in a hot loop. The calls share one context, as long as none is async. */
export function repeatable(slot: Slot, given: Deps): () => unknown {
  const { component } = slot
  const { root } = slot.owner
  const definition = component.definition!
  const [deps, attempt] = [{ ...given }, new Attempt(slot, 'create')]
  const hook = (context: StartContext): unknown => definition.create!({ ...deps }, context)
  return () => {
    const outer = enter(root, component, slot)
    try {
      const result = traced(slot, 'create', hook, attempt.context)
      return isThenable(result) ? refuseAsync(slot, attempt.follow(result)) : result
    } finally {
      leave(root, outer)
    }
  }
}

/** `resolve` cannot hand out a transient whose `create` has turned out to be async. */
export function refuseAsync(slot: Slot, result: unknown): unknown {
  if (!isOwnPromise(result)) return result
  slot.shortcut = undefined
  throw new NotReadyError(slot.component)
}

/** Fills the slot of a singleton or scoped resolver. As in awilix, a promise is handed out as it is. */
export function buildResolver(from: Scope, slot: Slot): void {
  const { component, owner } = slot
  const { dispose } = component.resolver!
  checkLifetime(owner.root, component)
  // Unless it is strict, awilix lets a singleton take its dependencies from the scope that asks.
  const result = callResolver(owner.root.options.strict ? owner : from, component, slot)
  slot.fill(result)
  if (!slot.learnt) slot.state = 'ready'
  const take = (instance: unknown): void => {
    slot.instance = instance
    if (dispose) claim(slot)
  }
  if (!isPromise(result)) return take(result)
  takeOnArrival(slot, result, take)
  const describe = (): string => `create of ${show(slot.label)}`
  const task: Task = { describe, holdsSource: (source) => reaches(slot, source) }
  if (dispose) owner.waitFor(task, slot.arriving!)
}

export function callResolver(
  scope: Scope,
  component: Component,
  reader: Slot | undefined,
): unknown {
  const { root } = scope
  const outer = enter(root, component, reader)
  try {
    return component.resolver!.resolve(root.viewOf(scope, reader))
  } finally {
    leave(root, outer)
  }
}

/** From now on, what is resolved is a dependency of `reader`. Returns the reader to put back. */
function enter(root: Root, component: Component, reader: Slot | undefined): Slot | undefined {
  const outer = root.reader
  root.reader = reader
  root.stack.push(component)
  return outer
}

function leave(root: Root, outer: Slot | undefined): void {
  root.stack.pop()
  root.reader = outer
}

/** Takes the instance when `promise` delivers it. One that missed its teardown is closed at once. */
function takeOnArrival(
  slot: Slot,
  promise: PromiseLike<unknown>,
  take: (instance: unknown) => void,
): void {
  const arrive = async (): Promise<void> => {
    try {
      take(await promise)
    } finally {
      slot.arriving = undefined
      if (slot.state === 'creating') slot.empty()
      if (slot.isCloser) slot.owner.teardown?.closeIfLate(slot)
      if (slot.isCloser && !slot.closing) slot.owner.root.lifecycle.teardown?.closeIfLate(slot)
    }
  }
  slot.arriving = arrive()
  slot.arriving.catch(noop)
}
