import type { StartContext } from '../lifecycle/adapter.js'
import { isPromiseLike, isThenable } from '../lifecycle/async.js'
import { awaitHookOf } from '../lifecycle/awaiters.js'
import { Call } from '../lifecycle/call.js'
import type { Lifecycle } from '../lifecycle/lifecycle.js'
import type { Task, Waiter } from '../lifecycle/work.js'
import { reaches } from './edges.js'
import type { Slot } from './scope.js'

/** A call of `create`, `start` or `ready`. A teardown waits for it, even one that it sets off. */
export class Attempt extends Call<StartContext> implements Task {
  readonly #slot: Slot
  readonly #lifecycle: Lifecycle
  #isInterrupted = false

  constructor(slot: Slot, hook: 'create' | 'start' | 'ready') {
    const { lifecycle } = slot.owner.root
    super(slot, hook, { signal: undefined, stopping: lifecycle.stopping, track: lifecycle.track })
    this.#slot = slot
    this.#lifecycle = lifecycle
    if (slot.progress) slot.progress.hook = hook
  }

  /** Has teardowns wait for what the hook returned, if that is async. It is then a native promise. */
  follow(result: unknown): unknown {
    // An instance may have a `then` and be no promise, as Fastify's does.
    if (!isThenable(result) || (this.hook === 'create' && !isPromiseLike(result))) return result
    const outcome = awaitHookOf(this.#slot, result)
    this.#slot.owner.waitFor(this, outcome)
    return outcome
  }

  /** The teardown has to wait at least until the hook has returned. From then on, `follow` decides. */
  override noteTeardown(): void {
    const { work, teardown } = this.#lifecycle
    const task = {
      describe: () => this.describe(),
      holdsSource: this.holdsSource.bind(this),
      interrupt: () => this.interrupt(),
    }
    if (teardown) work.addUntil(task, Promise.resolve())
  }

  holdsSource(source: Waiter): boolean {
    return this.#isInterrupted || reaches(this.#slot, source)
  }

  interrupt(): void {
    const { owner, timeoutMs } = this.#slot
    // A request's own components have no part in the start-up.
    if (owner.parent) return
    this.#isInterrupted = true
    this.abort()
    if (timeoutMs !== undefined) setTimeout(() => this.#giveUp(), timeoutMs).unref()
  }

  #giveUp(): void {
    const { work, teardown, report } = this.#lifecycle
    if (report || !work.tasks.has(this)) return
    teardown!.giveUpOn(this.describe())
    work.delete(this)
  }
}
