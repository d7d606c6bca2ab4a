import { scheduler } from 'node:timers/promises'
import { count, show, tally, times } from '../../text.js'
import { isClockFake, sleepForReal } from '../clock.js'
import type { Limits } from '../deadline.js'
import type { Member } from '../member.js'
import { type Call, callsInFlight, describeCall, isTelemetry } from './calls.js'
import { activeResources, unwatchFileJobs, watchFileJobs } from './file-jobs.js'
import { describeRequests } from './requests.js'
import { Timers } from './timers.js'

/** Work passes through short steps that nothing shows, such as unzipping a reply. */
const QUIET_POLLS = 3
const POLL_MS = 2

export interface Outcome {
  /** The first things that it had to wait for. */
  readonly seen: readonly string[]
  /** What was still going on when its time ran out. A timer alone is no proof of work. */
  readonly left: readonly string[]
}

/** Sees the work that goes on after a request or job has ended, and waits for it. */
export class Quiet {
  /** What the wait that is under way saw last. */
  waitingFor: readonly string[] = []
  /** Set if the process is going to exit. It runs before the verdict, which lists what is left. */
  flush: ((ms: number) => Promise<Outcome>) | undefined
  readonly #quietMs: number
  readonly #timers = new Timers()
  #lastWorkAt = -Infinity
  /** The calls that a wait has given up on, which no later one waits for or lists again. */
  readonly #givenUp = new WeakSet<Call>()

  constructor({ quietMs }: Limits) {
    this.#quietMs = quietMs
    this.noteStart()
  }

  get isOn(): boolean {
    return this.#quietMs > 0 && !isClockFake()
  }

  /** The timers that are pending now are not work, unless a worker has begun on its jobs. */
  noteStart(): void {
    if (this.#quietMs > 0 && this.#lastWorkAt === -Infinity) this.#timers.markStanding()
  }

  /** A request or job begins or has ended. */
  readonly noteWork = (): void => {
    this.#timers.sample((this.#lastWorkAt = performance.now()))
  }

  /** Requests were served before this existed, so any timer may be theirs. */
  noteEarlierWork(): void {
    this.#timers.forgetStanding()
    this.noteWork()
  }

  /** Call it when a teardown begins, before anything can clear a timer. */
  beginTeardown(): void {
    if (this.isOn) this.#timers.watch()
    if (!isClockFake()) watchFileJobs(this)
  }

  endTeardown(): void {
    this.#timers.unwatch()
    unwatchFileJobs(this)
  }

  /** Waits up to `ms` for the process, and the adapters of `open()`, to have nothing going on. */
  async wait(ms: number, open: () => readonly Member[]): Promise<Outcome> {
    const endAt = performance.now() + ms
    let seen: readonly string[] = []
    try {
      for (let polls = 0; this.isOn;) {
        const resources = activeResources()
        const calls = this.#calls().filter((call) => !isTelemetry(call))
        const work = [...describe(calls), ...busy(open()), ...describeRequests(resources)]
        this.waitingFor = [...work, ...this.#describeTimers(resources)]
        if (seen.length === 0) seen = this.waitingFor
        polls = this.waitingFor.length > 0 ? 0 : polls + 1
        if (polls === QUIET_POLLS) break
        if (performance.now() >= endAt) return { seen, left: work }
        // An idle process only needs a few turns of the event loop to show that it is.
        await (seen.length > 0 || this.#isWorkRecent ? sleepForReal(POLL_MS) : scheduler.yield())
      }
      return { seen, left: [] }
    } finally {
      this.waitingFor = []
    }
  }

  giveUpOnCalls(): void {
    for (const call of callsInFlight()) if (!isTelemetry(call)) this.#givenUp.add(call)
  }

  /** A telemetry component has closed. It has waited for its exports, and warned of what is left. */
  readonly giveUpOnTelemetry = (): void => {
    for (const call of callsInFlight()) if (isTelemetry(call)) this.#givenUp.add(call)
  }

  /** The calls in flight that no wait has given up on. */
  calls(): string[] {
    return isClockFake() ? [] : describe(this.#calls())
  }

  /** Waits up to `ms` for those calls. */
  async waitForCalls(ms: number): Promise<void> {
    const endAt = performance.now() + ms
    while (this.isOn && this.#calls().length > 0 && performance.now() < endAt)
      await sleepForReal(POLL_MS)
  }

  get #isWorkRecent(): boolean {
    return performance.now() - this.#lastWorkAt < this.#quietMs
  }

  #calls(): Call[] {
    return callsInFlight().filter((call) => !this.#givenUp.has(call))
  }

  #describeTimers(resources: readonly string[]): string[] {
    if (!this.#isWorkRecent) return []
    const timers = this.#timers.pending(resources) + Number(resources.includes('Immediate'))
    return timers > 0 ? [count(timers, 'timer')] : []
  }
}

function describe(calls: readonly Call[]): string[] {
  return tally(calls.map(describeCall)).map((entry) => times(...entry))
}

function busy(members: readonly Member[]): string[] {
  return members.filter(isBusy).map(({ label }) => `work on ${show(label)}`)
}

function isBusy({ attachment }: Member): boolean {
  try {
    return attachment?.busy?.() ?? false
  } catch {
    return false
  }
}
