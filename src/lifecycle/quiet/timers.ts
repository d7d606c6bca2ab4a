import { type AsyncHook, createHook } from 'node:async_hooks'
import { isClockFake, ownTimers } from '../clock.js'

const SAMPLE_EVERY_MS = 100
/** A sample lists every open socket, so with very many of them samples are further apart. */
const SAMPLE_COST_RATIO = 500
const FIRST_RECOUNT_MS = 10
const LAST_RECOUNT_MS = 3_600_000

/** `hasRef()` stays true after a timer has fired or was cleared. */
type Timer = NodeJS.Timeout & { readonly _destroyed?: boolean }

/**
 * Tells the timers that work may have left behind from the standing ones of the start-up.
 *
 * Node gives only a count of timers. So the standing count is lowered whenever there is a sign that
 * one of them has gone: too low a count costs a short wait, but too high a one hides work.
 */
export class Timers {
  #standing = 0
  #nextSampleAt = 0
  #recount: NodeJS.Timeout | undefined
  /** Set during a teardown, if there are standing timers to tell the new ones from. */
  #hook: AsyncHook | undefined
  readonly #new = new Set<Timer>()
  #pruneAt = 1024
  #old = 0

  /** Takes all that are pending now for standing timers. */
  markStanding(): void {
    this.forgetStanding()
    if (isClockFake()) return
    this.#standing = countTimers()
    this.#recountAfter(FIRST_RECOUNT_MS)
  }

  forgetStanding(): void {
    this.#stopRecounting()
    this.#standing = 0
  }

  /** Cheap enough to call for each request. */
  sample(now: number): void {
    if (this.#standing === 0 || now < this.#nextSampleAt || this.#hook) return
    this.#standing = Math.min(this.#standing, countTimers())
    const costMs = performance.now() - now
    this.#nextSampleAt = now + Math.max(SAMPLE_EVERY_MS, costMs * SAMPLE_COST_RATIO)
  }

  /** From now on, knows each new timer. That slows every promise, so it is only for a teardown. */
  watch(): void {
    this.#stopRecounting()
    if (this.#standing === 0) return
    this.#old = countTimers()
    this.#standing = Math.min(this.#standing, this.#old)
    this.#hook = createHook({
      init: (_id, type, _trigger, resource) => {
        if (type === 'Timeout') this.#add(resource as Timer)
      },
    }).enable()
  }

  unwatch(): void {
    this.forgetStanding()
    this.#hook?.disable()
    this.#new.clear()
  }

  /** How many pending timers may belong to work. */
  pending(resources: readonly string[]): number {
    const total = countTimers(resources)
    if (this.#hook && this.#standing > 0) {
      this.#prune()
      const fresh = [...this.#new].filter((timer) => timer.hasRef() && !ownTimers.has(timer))
      const old = total - fresh.length
      // An old timer has gone, and it may have been a standing one.
      if (old < this.#old) this.#standing = Math.max(0, this.#standing - (this.#old - old))
      this.#old = old
    }
    return Math.max(0, total - this.#standing)
  }

  #add(timer: Timer): void {
    if (this.#new.size >= this.#pruneAt) {
      this.#prune()
      this.#pruneAt = Math.max(this.#pruneAt, 2 * this.#new.size)
    }
    this.#new.add(timer)
  }

  #prune(): void {
    for (const timer of this.#new) if (timer._destroyed) this.#new.delete(timer)
  }

  /** The global `clearTimeout` may be a fake by now, and Jest's legacy fake timers have no `close`. */
  #stopRecounting(): void {
    this.#recount?.close?.()
  }

  /** Most timers of a start-up fire early, and a source with no adapter prompts no sample. */
  #recountAfter(ms: number): void {
    if (this.#standing === 0 || ms > LAST_RECOUNT_MS || isClockFake()) return
    this.#recount = setTimeout(() => {
      // Node counts only the timers that keep the process alive, so not this one.
      this.#standing = Math.min(this.#standing, countTimers())
      this.#recountAfter(Math.round(ms * 1.5))
    }, ms).unref()
  }
}

function countTimers(resources: readonly string[] = process.getActiveResourcesInfo()): number {
  return Math.max(0, resources.filter((type) => type === 'Timeout').length - ownTimers.size)
}
