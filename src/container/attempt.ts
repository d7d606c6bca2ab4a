import type { StartContext } from '../lifecycle/adapter.js'
import { isPromiseLike, isThenable } from '../lifecycle/async.js'
import { awaitHookOf } from '../lifecycle/awaiters.js'
import { Call } from '../lifecycle/call.js'
import type { Task, Waiter, Work } from '../lifecycle/work.js'
import { reaches } from './edges.js'
import type { Slot } from './scope.js'

/** A call of `create`, `start` or `ready`. A teardown waits for it, even one that it sets off. */
export class Attempt extends Call<StartContext, Slot> implements Task {
  #isInterrupted = false

  constructor(slot: Slot, hook: 'create' | 'start' | 'ready') {
    const { stopping, track } = slot.owner.root.lifecycle
    super(slot, hook, { signal: undefined, stopping, track })
    if (slot.progress) slot.progress.hook = hook
  }

  /** What it is added to, if a teardown begins while it is on the stack. */
  get work(): Work {
    return this.owner.owner.root.lifecycle.work
  }

  /** Runs the hook. If that is async, the result is a native promise. */
  make(hook: (context: StartContext) => unknown): unknown {
    const { owner, component } = this.owner
    let outcome: Promise<unknown> | undefined
    try {
      const result = this.run(hook)
      // An instance may have a `then` and be no promise, as Fastify's does.
      if (!isThenable(result) || (this.hook === 'create' && !isPromiseLike(result))) return result
      outcome = awaitHookOf(component, result)
      owner.waitFor(this, outcome)
      return outcome
    } finally {
      if (!outcome && owner.root.lifecycle.teardown) this.work.delete(this)
    }
  }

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
