import { spin } from './async.js'
import { after } from './clock.js'

export interface Limits {
  readonly timeoutMs: number
  readonly reserveMs: number
  readonly drainDelayMs: number
  readonly quietMs: number
  readonly startTimeoutMs: number
}

export const DEFAULT_TIMEOUT_MS = 30_000
export const DEFAULT_QUIET_MS = 1000

const LONGEST_MOMENT_MS = 1000

/** Calls back when something has ended. A promise would cost each request a few more turns. */
export type Wait = (done: () => void) => void

/** One teardown's time. Each wait resolves with whether the work settled before it ran out. */
export class Deadline {
  readonly #limits: Limits
  readonly #startedAt = performance.now()
  /** A timer can fire just before the clock shows its time. The timer's word then counts. */
  #reached = 0

  constructor(limits: Limits) {
    this.#limits = limits
  }

  get elapsedMs(): number {
    return Math.max(performance.now() - this.#startedAt, this.#reached)
  }

  /** How long a `force` may hold up the levels behind it. */
  get momentMs(): number {
    return Math.min(this.shareOfRest(1 / 4), LONGEST_MOMENT_MS)
  }

  get beforeReserveMs(): number {
    return this.reserveAtMs - this.elapsedMs
  }

  untilReserve(work: Wait): Promise<boolean> {
    return this.#until(this.reserveAtMs, work)
  }

  untilEnd(work: Wait): Promise<boolean> {
    return this.#until(this.#limits.timeoutMs, work)
  }

  /** The wait for a level that has others behind it. */
  forLevel(work: Wait, now = this.elapsedMs): Promise<boolean> {
    return this.#until(
      now < this.reserveAtMs ? this.reserveAtMs : now + this.shareOfRest(0.5),
      work,
      now,
    )
  }

  forMoment(work: Wait): Promise<boolean> {
    return this.#until(this.elapsedMs + this.momentMs, work)
  }

  get reserveAtMs(): number {
    return this.#limits.timeoutMs - this.#limits.reserveMs
  }

  shareOfRest(share: number): number {
    return Math.max(0, Math.floor((this.#limits.timeoutMs - this.elapsedMs) * share))
  }

  #until(at: number, work: Wait, now = this.elapsedMs): Promise<boolean> {
    return new Promise((resolve) => {
      const expire = (): void => {
        this.#reached = Math.max(this.#reached, at)
        resolve(false)
      }
      // The timer is not unref'ed: it keeps the process alive while a hook waits on nothing.
      const ms = Math.round(at - now)
      const cancel = ms > 0 ? after(ms, expire) : undefined
      if (!cancel) void spin().then(expire)
      work(() => {
        cancel?.()
        resolve(true)
      })
    })
  }
}
