import type { StartContext } from '../lifecycle/adapter.js'
import { isPromiseLike, isThenable } from '../lifecycle/async.js'
import { awaitHookOf } from '../lifecycle/awaiters.js'
import { Call } from '../lifecycle/call.js'
import type { Task, Waiter } from '../lifecycle/work.js'
import { reaches } from './edges.js'
import type { Slot } from './scope.js'

/** A call of `create`, `start` or `ready`. A teardown waits for it, even one that it sets off. */
class Attempt extends Call<Slot> implements Task {
  #isInterrupted = false

  holdsSource(source: Waiter): boolean {
    return this.#isInterrupted || reaches(this.owner, source)
  }

  interrupt(): void {
    // A request's own components have no part in the start-up.
    const { owner, timeoutMs } = this.owner
    if (owner.parent) return
    this.#isInterrupted = true
    this.abort()
    if (timeoutMs !== undefined) setTimeout(() => this.#giveUp(), timeoutMs).unref()
  }

  #giveUp(): void {
    const { work, teardown, report } = this.owner.owner.root.lifecycle
    if (report || !work.tasks.has(this)) return
    teardown!.giveUpOn(this.describe())
    work.delete(this)
  }
}

/** Runs one of `slot`'s hooks. If that is async, the result is a native promise. */
export function attempt(
  slot: Slot,
  name: 'create' | 'start' | 'ready',
  hook: (context: StartContext) => unknown,
): unknown {
  const { lifecycle } = slot.owner.root
  const { work, stopping, track } = lifecycle
  const call = new Attempt(slot, name, work)
  if (slot.progress) slot.progress.hook = name
  let outcome: Promise<unknown> | undefined
  try {
    const result = call.run(hook, { signal: undefined, stopping, track })
    // An instance may have a `then` and be no promise, as Fastify's does.
    if (!(name === 'create' ? isPromiseLike : isThenable)(result)) return result
    outcome = awaitHookOf(slot.component, result)
    slot.owner.waitFor(call, outcome)
    return outcome
  } finally {
    if (!outcome && lifecycle.teardown) work.delete(call)
  }
}
