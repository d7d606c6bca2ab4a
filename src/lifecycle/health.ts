import { WinddownError } from '../errors.js'
import { show } from '../text.js'
import type { CheckContext } from './adapter.js'
import { deferred } from './async.js'
import { Call, type Callee } from './call.js'
import type { Emitter } from './events.js'
import type { Loop } from './loop.js'
import { type ComponentHealth, withError } from './report.js'

const CHECK_LIMIT_MS = 2000
const REUSE_MS = 1000

export interface HealthReport {
  /** Every component is healthy now. It is false once the shutdown has begun. */
  readonly ok: boolean
  /** It is running, every check has passed once, and every critical one passes now. */
  readonly ready: boolean
  readonly components: readonly ComponentHealth[]
}

/** A component that has a check, or a repeated `run`, or both. */
export interface Patient extends Callee {
  readonly isCritical: boolean
  readonly check: ((context: CheckContext) => unknown) | undefined
  readonly loop: Loop | undefined
}

/** The health of a container's components. Nothing runs until someone asks. */
export class Health {
  readonly #monitors: Monitor[] = []
  /** From then on, only a critical component can take readiness away. */
  #hasBeenReady = false
  #isStopped = false

  constructor(
    private readonly events: Emitter,
    private readonly isRunning: () => boolean,
  ) {}

  add(patient: Patient): void {
    this.#monitors.push(new Monitor(patient, this.events))
  }

  async report(): Promise<HealthReport> {
    const monitors = this.#isStopped ? [] : this.#monitors
    await Promise.all(monitors.flatMap((monitor) => monitor.refresh() ?? []))
    const components = monitors.flatMap((monitor) => monitor.health ?? [])
    const ok = !this.#isStopped && components.every((component) => component.ok)
    return { ok, ready: this.#isReady(), components }
  }

  /**
   * Runs only the checks that readiness depends on. Waiting for any other would let a frozen database
   * fail every replica's probe by its timeout.
   */
  readiness(): boolean | Promise<boolean> {
    if (!this.isRunning()) return false
    const checks = this.#monitors.flatMap((it) => (this.#matters(it) && it.refresh()) || [])
    return checks.length > 0 ? Promise.all(checks).then(() => this.#isReady()) : this.#isReady()
  }

  /** No check holds up a shutdown, or runs against what is closing. */
  stop(): void {
    this.#isStopped = true
    for (const monitor of this.#monitors) monitor.cancel()
  }

  #matters({ patient, hasPassed }: Monitor): boolean {
    return patient.isCritical || !(hasPassed || this.#hasBeenReady)
  }

  #isReady(): boolean {
    const isReady =
      this.isRunning() && this.#monitors.every((it) => !this.#matters(it) || it.health?.ok === true)
    this.#hasBeenReady ||= isReady
    return isReady
  }
}

/** One component's check: its time limit, and its last result. */
class Monitor {
  hasPassed: boolean
  #last: ComponentHealth | undefined
  #lastAt = -Infinity
  /** The call that has not settled. However late that is, no other is made meanwhile. */
  #call: Call | undefined
  /** The wait for that call, which its time limit ends. */
  #wait: { readonly promise: Promise<void>; end(): void } | undefined

  constructor(
    readonly patient: Patient,
    private readonly events: Emitter,
  ) {
    this.hasPassed = !patient.check
    if (!patient.check) this.#last = { name: patient.label, ok: true, durationMs: 0 }
  }

  get health(): ComponentHealth | undefined {
    const failure = this.patient.loop?.failure
    return this.#last?.ok && failure
      ? withError({ ...this.#last, ok: false }, failure.error)
      : this.#last
  }

  /** Runs the check, unless its last result is still good to use. */
  refresh(): Promise<void> | undefined {
    const { check } = this.patient
    if (check && !this.#call && performance.now() - this.#lastAt >= REUSE_MS) void this.#run(check)
    return this.#wait?.promise
  }

  cancel(): void {
    this.#wait?.end()
    this.#call?.abort()
  }

  async #run(check: (context: CheckContext) => unknown): Promise<void> {
    const name = this.patient.label
    const startedAt = performance.now()
    const call = (this.#call = new Call(this.patient, 'check', { signal: undefined }))
    const settle = (failure?: { error: unknown }): void => {
      if (!this.#wait) return
      this.#wait.end()
      const result = { name, ok: !failure, durationMs: performance.now() - startedAt }
      this.#record(failure ? withError(result, failure.error) : result)
    }
    const timer = setTimeout(() => {
      const error = new WinddownError(
        'TIMED_OUT',
        `The check of ${show(name)} took over ${CHECK_LIMIT_MS} ms.`,
      )
      settle({ error })
      call.abort(error)
    }, CHECK_LIMIT_MS).unref()
    const { promise, resolve } = deferred()
    const end = (): void => {
      clearTimeout(timer)
      this.#wait = undefined
      resolve()
    }
    this.#wait = { promise, end }

    try {
      const passed = (await call.run(check)) !== false
      settle(
        passed ? undefined : { error: new Error(`The check of ${show(name)} returned false.`) },
      )
    } catch (error) {
      settle({ error })
    } finally {
      this.#call = undefined
    }
  }

  #record(result: ComponentHealth): void {
    const hasChanged = result.ok !== this.#last?.ok
    this.#last = result
    this.#lastAt = performance.now()
    this.hasPassed ||= result.ok
    if (hasChanged) this.events.emit('component:health', result)
  }
}
