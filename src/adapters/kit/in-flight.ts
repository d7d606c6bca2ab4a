import { isPromiseLike, noop } from '../../lifecycle/async.js'
import { count } from '../../text.js'
import { type Method, wrapMethod } from './members.js'
import { until } from './waiting.js'

/** Counts work that has begun and not ended, for a library that does not count it. */
export class InFlight {
  readonly #noun: string
  readonly #onChange: () => void
  #size = 0
  #ended = 0

  /** For jobs and messages, pass the attach context's `noteWork` as `onChange`. */
  constructor(noun: string, onChange: () => void = noop) {
    this.#noun = noun
    this.#onChange = onChange
  }

  get size(): number {
    return this.#size
  }

  /** An attachment's `busy` hook. */
  readonly busy = (): boolean => this.#size > 0

  /** An attachment's `pending` hook: "2 messages". */
  readonly pending = (): string | undefined =>
    this.#size > 0 ? count(this.#size, this.#noun) : undefined

  /** A listener for the event with which work begins. */
  readonly begin = (): void => {
    this.#size++
    this.#onChange()
  }

  /** A listener for the events with which it ends. Work that began unseen is ignored. */
  readonly end = (): void => {
    if (this.#size > 0) {
      this.#size--
      this.#ended++
    }
    this.#onChange()
  }

  /** Returns `work`, changed to count each call until it returns or its promise settles. */
  counting<F extends Method>(work: F): F {
    const { begin, end } = this
    const pass = (value: unknown) => (end(), value)
    function fail(error: unknown): never {
      end()
      throw error
    }
    return function (this: unknown, ...args: unknown[]) {
      begin()
      let result: unknown
      try {
        result = work.apply(this, args)
        // A new promise of the same class, so that an ignored rejection is still unhandled.
        return isPromiseLike(result) ? result.then(pass, fail) : result
      } finally {
        if (!isPromiseLike(result)) end()
      }
    } as F
  }

  /** Counts the calls of these methods of one object. */
  countCalls<T extends object>(target: T, ...methods: readonly (keyof T)[]): void {
    for (const method of methods) wrapMethod(target, method, (original) => this.counting(original))
  }

  /** Resolves when nothing is in flight. Rejects once `signal` aborts. */
  idle(signal: AbortSignal): Promise<void> {
    return until(() => this.#size === 0, signal)
  }

  /** Like `idle`, but waits for only as much work as there is now, so a busy loop cannot hold it. */
  caughtUp(signal: AbortSignal): Promise<void> {
    const begun = this.#ended + this.#size
    return until(() => this.#ended >= begun, signal)
  }
}
