import { isPromise } from 'node:util/types'
import { cycleError } from '../graph/cycles.js'
import { pathTo, reachable } from '../graph/graph.js'
import { andThen } from '../lifecycle/async.js'
import { findWaitingHooks } from '../lifecycle/awaiters.js'
import { currentCall } from '../lifecycle/call.js'
import type { Task } from '../lifecycle/work.js'
import { show } from '../text.js'
import type { Name } from './definition-types.js'
import { isTransient, learn, reaches, unreadyEdges } from './edges.js'
import { makeWhenReady, ready, startHidden } from './ready.js'
import { resolve, supply } from './resolve.js'
import type { Scope, Slot } from './scope.js'

/** The instance that `name` means in `scope`, once it and all that it needs have started. */
export async function resolveAsync(scope: Scope, name: Name): Promise<unknown> {
  const slot = scope.find(name)
  if (!slot || scope.isStopped) return resolve(scope, name)
  const { reader } = scope.root
  if (reader) learn(reader, slot)
  const isSuspect = mayBeInHook(scope)

  const instance = andThen(ready([slot]), () => deliver(scope, slot))
  if (!isPromise(instance)) return instance
  const task: Task = {
    describe: () => `resolveAsync(${show(name)})`,
    holdsSource: (source) => reaches(slot, source),
    // No further hook of the container's begins, and each that is running counts by itself.
    interrupt() {
      if (!scope.parent) scope.root.lifecycle.work.delete(task)
    },
  }
  scope.waitFor(task, instance)
  if (isSuspect) await refuseDeadlock([slot])
  return await instance
}

/** Whether the caller could be a hook. Finding out for sure is too slow for every request. */
export function mayBeInHook({ work, root }: Scope): boolean {
  return Boolean(currentCall ?? (work?.tasks.size || root.scope.work?.tasks.size))
}

/** Throws `CYCLE` if the caller is awaited by a hook that `targets` are waiting for. */
export async function refuseDeadlock(targets: readonly Slot[]): Promise<void> {
  if (!reachable(targets, unreadyEdges).some(({ isInHook }) => isInHook)) return
  const [caller] = (await findWaitingHooks()) as Slot[]
  if (!caller?.isInHook || caller.owner.root !== targets[0]!.owner.root) return
  if (reachable(targets, unreadyEdges).includes(caller)) {
    throw cycleError([caller, ...pathTo(caller, targets, unreadyEdges)])
  }
  // Another hook may close the cycle later, by asking for the caller.
  for (const target of targets) learn(caller, target)
}

function deliver(scope: Scope, slot: Slot): unknown {
  if (slot.component.definition) {
    return isTransient(slot) ? makeWhenReady(slot) : supply(scope, slot, undefined)
  }
  const whenStarted = (value: unknown): unknown =>
    andThen(slot.learnt && startHidden([slot]), () => value)
  const value = supply(scope, slot, slot)
  return isPromise(value) ? value.then(whenStarted) : whenStarted(value)
}
