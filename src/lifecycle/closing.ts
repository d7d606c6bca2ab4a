import { WinddownError } from '../errors.js'
import { show } from '../text.js'
import type { Attachment, DisposeContext, ForceContext } from './adapter.js'
import { isThenable, spin } from './async.js'
import { awaitHookOf } from './awaiters.js'
import { Call, type Callee } from './call.js'
import { after } from './clock.js'
import type { Deadline } from './deadline.js'
import type { Pending } from './events.js'
import type { Status } from './report.js'

/** Something with a `dispose` hook. */
export interface Closable extends Callee {
  readonly timeoutMs: number | undefined
  /** What its adapter gave, if it has one. */
  readonly attachment: Attachment | undefined
  readonly canBeForced: boolean
  dispose(context: DisposeContext): unknown
  force(context: ForceContext): unknown
}

/**
 * waiting:   its turn has come, but its hook has not been called yet.
 * disposing: its hook is running, or is parked.
 * forcing:   the hook has failed or its time is up, and `force` is running.
 * overdue:   its time is up and no `force` is running, but the hook may still end.
 * over:      nothing waits for it any longer. `status` says how it went.
 */
type State = 'waiting' | 'disposing' | 'forcing' | 'overdue' | 'over'

/** A finished `force` usually ends the hook too, a few turns of the event loop later. */
const AFTER_FORCE_MS = 50

/** One instance's close: its `dispose`, its own time limit, and `force` when either fails. */
export class Closing<M extends Closable = Closable> {
  state: State = 'waiting'
  /** Until the hook has settled, this is what giving up on it would mean. */
  status: Status = 'timed-out'
  error: unknown
  /** Its time ran out, in its hook or in its `force`. */
  overran = false
  /** Its hook is running, and has not been given up on. */
  awaitsHook = false
  onOverdue: ((pending: Pending) => void) | undefined

  /** The call of `dispose`, and then that of `force`. */
  #call: Call | undefined
  #startedAt = 0
  /** Set while its clock stands still: it is parked, or over. */
  #stoppedAt: number | undefined
  #timers: (() => void)[] | undefined
  #onStopped: (() => void)[] | undefined
  #watchers: (() => void)[] | undefined

  constructor(
    readonly member: M,
    private readonly reason: string,
    private readonly deadline: Deadline,
  ) {}

  /** Nothing waits for it any longer. */
  get isOver(): boolean {
    return this.state === 'over'
  }

  /** Its hook is waiting for other components, which does not count as its time. */
  get isParked(): boolean {
    return this.#stoppedAt !== undefined && !this.isOver
  }

  /** Whether its `force` is running, or has just finished. */
  get isBeingForced(): boolean {
    return this.state === 'forcing' || (this.state === 'overdue' && this.status === 'forced')
  }

  get spentMs(): number {
    return this.state === 'waiting' ? 0 : (this.#stoppedAt ?? performance.now()) - this.#startedAt
  }

  /** A scope and its container may both get here. The first one's call counts. */
  begin(): void {
    if (this.state !== 'waiting') return
    this.state = 'disposing'
    this.awaitsHook = true
    this.#startedAt = performance.now()
    this.#armOwnLimit(0)
    const call = new Call<DisposeContext>(this.member, 'dispose', {
      signal: undefined,
      reason: this.reason,
    })
    this.#run(
      call,
      (context) => this.member.dispose(context),
      (failure) => this.#hookEnded(failure),
    )
  }

  /** Calls back once it is over. */
  watch(callback: () => void): void {
    if (this.isOver) callback()
    else (this.#watchers ??= []).push(callback)
  }

  /** Calls back when its level need not wait for it any longer: it is over, or parked. */
  whenDone(callback: () => void): void {
    if (this.#stoppedAt === undefined) (this.#onStopped ??= []).push(callback)
    else callback()
  }

  pending(): Pending {
    const name = this.member.label
    try {
      const detail = this.member.attachment?.pending?.()
      return detail ? { name, detail } : { name }
    } catch {
      return { name }
    }
  }

  /** Its time is up: abort its signal and force it. */
  overrun(): void {
    if (this.isOver || this.overran) return
    this.overran = true
    const pending = this.pending()
    this.onOverdue?.(pending)
    if (this.state !== 'disposing') return
    const detail = pending.detail ? `: ${pending.detail}` : ''
    const problem = `Component ${show(pending.name)} did not close in time${detail}.`
    this.error = new WinddownError('TIMED_OUT', problem)
    this.state = 'overdue'
    this.#call!.abort(this.error)
    if (this.member.canBeForced) this.#force()
  }

  /** Its time is up in `ms`, and it then gets a moment for its `force`. */
  limitTo(ms: number, onOverrun?: () => void): void {
    this.#after(ms, () => {
      onOverrun?.()
      this.overrun()
      if (this.isBeingForced) this.#after(this.deadline.momentMs, () => void this.#cutOff())
      else this.end()
    })
  }

  /** The teardown goes on without its `force`. */
  abortForce(): void {
    if (this.state === 'forcing') this.#call!.abort()
  }

  /** Its hook waits for other components now. Its clock and its limits stop until `resume`. */
  park(): void {
    this.#stopClock()
  }

  resume(): void {
    const { spentMs } = this
    this.#startedAt = performance.now() - spentMs
    this.#stoppedAt = undefined
    this.#armOwnLimit(spentMs)
  }

  /** Stops waiting, whatever is still running. */
  end(): void {
    if (this.isOver) return
    this.abortForce()
    this.#stopClock()
    this.state = 'over'
    this.awaitsHook = false
    this.#watchers?.forEach((watcher) => watcher())
  }

  #stopClock(): void {
    this.#stoppedAt ??= performance.now()
    this.#timers?.forEach((cancel) => cancel())
    this.#onStopped?.forEach((resolve) => resolve())
    this.#timers = this.#onStopped = undefined
  }

  /** Past its own limit, nothing waits for the hook, even if `force` succeeds. */
  #armOwnLimit(spentMs: number): void {
    const { timeoutMs } = this.member
    if (timeoutMs === undefined) return
    this.limitTo(Math.max(0, timeoutMs - spentMs), () => (this.awaitsHook = false))
  }

  /** A `force` that returns on its signal has still done its job. */
  async #cutOff(): Promise<void> {
    this.abortForce()
    await spin()
    this.end()
  }

  #hookEnded(failure: Failure | undefined): void {
    this.awaitsHook = false
    if (this.state === 'disposing') {
      this.status = failure ? 'failed' : 'disposed'
      this.error = failure?.error
      if (failure && this.member.canBeForced) return this.#force()
    }
    if (this.state !== 'forcing') this.end()
  }

  #force(): void {
    this.state = 'forcing'
    const call = new Call<ForceContext>(this.member, 'force', { signal: undefined })
    this.#run(
      call,
      (context) => this.member.force(context),
      (failure) => this.#forceEnded(failure),
    )
  }

  #forceEnded(failure: Failure | undefined): void {
    if (this.isOver) return
    this.state = 'overdue'
    if (this.status === 'timed-out') {
      if (failure) (this.error as Error).cause = failure.error
      else this.status = 'forced'
    }
    if (!this.awaitsHook) this.end()
    else if (!failure) this.#after(AFTER_FORCE_MS, () => this.end())
  }

  /** Reports a hook's end: at once if it is synchronous. */
  #run<Context extends ForceContext>(
    call: Call<Context>,
    hook: (context: Context) => unknown,
    onEnd: (failure: Failure | undefined) => void,
  ): void {
    this.#call = call
    let result: unknown
    try {
      result = call.run(hook)
    } catch (error) {
      return onEnd({ error })
    }
    if (!isThenable(result)) return onEnd(undefined)
    awaitHookOf(this.member, result).then(
      () => onEnd(undefined),
      (error: unknown) => onEnd({ error }),
    )
  }

  #after(ms: number, callback: () => void): void {
    if (this.#stoppedAt === undefined) (this.#timers ??= []).push(after(ms, callback))
  }
}

interface Failure {
  readonly error: unknown
}
