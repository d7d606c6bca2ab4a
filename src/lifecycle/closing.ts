import { WinddownError } from '../errors.js'
import { show } from '../text.js'
import type { DisposeContext, ForceContext } from './adapter.js'
import { isThenable } from './async.js'
import { after } from './clock.js'
import { abort, withSignal } from './context.js'
import type { Deadline } from './deadline.js'
import type { Pending } from './events.js'
import type { Member } from './member.js'
import type { Status } from './report.js'
import { traced } from './tracing.js'

/** A finished `force` usually ends the hook too, a few turns of the event loop later. */
const AFTER_FORCE_MS = 50

/** One instance's close: its `dispose`, its own time limit, and `force` when either fails. */
export class Closing {
  /** The member whose `dispose` or `force` is on the call stack. */
  static calling: Member | undefined

  /** Until the hook has settled, this is what giving up on it would mean. */
  status: Status = 'timed-out'
  error: unknown
  overran = false
  hookSettled = false
  /** Nothing waits for it any longer. */
  isOver = false
  onOverdue: ((pending: Pending) => void) | undefined

  readonly #context: DisposeContext
  #begun = false
  #forcing = false
  #expired = false
  #isPaused = false
  #forceContext: ForceContext | undefined
  #timers: (() => void)[] | undefined
  #watchers: (() => void)[] | undefined

  constructor(
    readonly member: Member,
    reason: string,
  ) {
    this.#context = withSignal({ reason })
  }

  /** Whether its `force` is running, or has just finished. */
  get isBeingForced(): boolean {
    return !this.isOver && (this.#forcing || this.status === 'forced')
  }

  /** A scope and its container may both get here. The first one's call counts. */
  begin(deadline: Deadline): void {
    if (this.#begun) return
    this.#begun = true
    this.resume(deadline, 0)
    settle(
      () => this.#call('dispose', () => this.member.dispose(this.#context)),
      () => this.#hookEnded('disposed'),
      (error) => this.#hookEnded('failed', error),
    )
  }

  /** Time in which it waits for others does not count against it. */
  pause(): void {
    this.#isPaused = true
    this.#cancelTimers()
  }

  /** Goes on with its own time limit, of which `spentMs` is used already. */
  resume(deadline: Deadline, spentMs: number): void {
    this.#isPaused = false
    const { timeoutMs } = this.member
    if (timeoutMs === undefined) return
    this.#after(Math.max(0, timeoutMs - spentMs), () => this.#expire(deadline))
  }

  /** Forces it after `ms`. Unlike with its own limit, the hook may then still go on to its end. */
  hurry(ms: number, deadline: Deadline): void {
    this.#after(ms, () => {
      this.overrun()
      if (this.member.canBeForced) this.#after(deadline.momentMs, () => this.end())
      else this.end()
    })
  }

  /** The teardown goes on without its `force`. */
  abortForce(): void {
    if (this.#forceContext) abort(this.#forceContext)
  }

  /** Calls back once it is over. */
  watch(callback: () => void): void {
    if (this.isOver) callback()
    else (this.#watchers ??= []).push(callback)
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
    if (this.hookSettled) return
    const detail = pending.detail ? `: ${pending.detail}` : ''
    const problem = `Component ${show(pending.name)} did not close in time${detail}.`
    this.error = new WinddownError('TIMED_OUT', problem)
    abort(this.#context, this.error)
    this.#force()
  }

  /** Stops waiting, whatever is still running. */
  end(): void {
    if (this.isOver) return
    this.isOver = true
    this.#cancelTimers()
    if (this.#forcing) this.abortForce()
    this.#watchers?.forEach((watcher) => watcher())
  }

  #expire(deadline: Deadline): void {
    this.#expired = true
    this.overrun()
    if (this.#forcing) this.#after(deadline.momentMs, () => this.end())
    else this.end()
  }

  #hookEnded(status: 'disposed' | 'failed', error?: unknown): void {
    this.hookSettled = true
    if (this.isOver) return
    if (!this.overran) {
      this.status = status
      this.error = error
      if (status === 'failed') this.#force()
    }
    if (!this.#forcing) this.end()
  }

  #force(): void {
    if (!this.member.canBeForced) return
    this.#forcing = true
    const context = (this.#forceContext = withSignal({}))
    settle(
      () => this.#call('force', () => this.member.force(context)),
      () => this.#forceEnded(true),
      (error) => this.#forceEnded(false, error),
    )
  }

  #forceEnded(succeeded: boolean, error?: unknown): void {
    this.#forcing = false
    if (this.isOver) return
    if (this.status === 'timed-out') {
      if (succeeded) this.status = 'forced'
      else (this.error as Error).cause = error
    }
    if (this.hookSettled || this.#expired) this.end()
    else if (succeeded) this.#after(AFTER_FORCE_MS, () => this.end())
  }

  #call(hook: 'dispose' | 'force', call: () => unknown): unknown {
    const outer = Closing.calling
    Closing.calling = this.member
    try {
      return traced(this.member.label, hook, call)
    } finally {
      Closing.calling = outer
    }
  }

  #after(ms: number, callback: () => void): void {
    if (!this.isOver && !this.#isPaused) (this.#timers ??= []).push(after(ms, callback))
  }

  #cancelTimers(): void {
    this.#timers?.splice(0).forEach((cancel) => cancel())
  }
}

/** Reports a hook's outcome: at once if it is synchronous. */
function settle(hook: () => unknown, done: () => void, failed: (error: unknown) => void): void {
  try {
    const result = hook()
    if (isThenable(result)) return void Promise.resolve(result).then(done, failed)
  } catch (error) {
    return failed(error)
  }
  done()
}
