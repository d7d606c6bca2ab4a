import { isClockFake } from '../lifecycle/clock.js'
import type { Lifecycle } from '../lifecycle/lifecycle.js'
import type { Outcome } from '../lifecycle/quiet/quiet.js'
import { log, type Logger } from '../report/logger.js'
import { abridge } from '../text.js'
import { watchForEarlyExit } from './early-exit.js'
import { openHandles } from './open-handles.js'
import { Output, stderrLogger } from './output.js'
import { Watchdog } from './watchdog.js'

/** How long the last lines get when the teardown has used up the deadline. */
const LEAST_FLUSH_MS = 500

/** A container whose teardown the exit has to wait for. */
export interface Party {
  readonly lifecycle: Lifecycle
  readonly logger: Logger | false
  /** The exit code that it asks for, once it has stopped. */
  readonly code: number
  /** Whether it still expects to be shut down with the process. */
  readonly isWatching: boolean
  /** Set if it runs a `main`. Resolves when that has ended. */
  readonly script: Promise<unknown> | undefined
  shutdown(reason: string): Promise<void>
  unregister(): void
}

/** Every container that has handlers installed. */
export const parties = new Set<Party>()

let current: Exit | undefined

/** The end of the process. All containers share it, so that none cuts another short. */
export class Exit {
  /** Settles only if `process.exit` is a stub. */
  readonly done: Promise<void>
  readonly #joined = new Set<Party>()
  readonly #setTimeout = setTimeout
  /** Real time then says nothing about the deadline. */
  readonly #isClockFake = isClockFake()
  readonly #output = new Output()
  readonly #stopWatchingExit: (() => void) | undefined
  readonly #watchdog: Watchdog | undefined
  /** The output that the log has called lost. */
  readonly #unflushed = new Set<string>()
  #deadline = 0

  /** Call it just before `party`'s teardown begins. */
  static join(party: Party, reason: string): Exit {
    if (current && !current.isUnderWay) current.#release()
    current ??= new Exit(party, reason)
    current.#add(party)
    return current
  }

  private constructor(first: Party, reason: string) {
    this.done = Promise.resolve().then(() => this.#run(reason))
    if (this.#isClockFake) return
    this.#stopWatchingExit = watchForEarlyExit(() => (this.isUnderWay ? this.#lifecycles : []))
    this.#watchdog = Watchdog.start((error) =>
      first.lifecycle.events.emit('warning', { message: 'The watchdog is not running', error }),
    )
  }

  /** A test may drop its fake clock in mid-shutdown, and that shutdown then never ends. */
  get isUnderWay(): boolean {
    return this === current && this.#setTimeout === setTimeout
  }

  get #lifecycles(): Lifecycle[] {
    return Array.from(this.#joined, ({ lifecycle }) => lifecycle)
  }

  /** What a flush may take. If one has failed already, this one leaves time to exit. */
  get #flushMs(): number {
    const leftMs = this.#deadline - performance.now()
    return Math.max(this.#unflushed.size > 0 ? leftMs / 2 : leftMs, LEAST_FLUSH_MS)
  }

  #add(party: Party): void {
    const { limits, teardown } = party.lifecycle
    const leftMs = limits.timeoutMs - (teardown?.deadline.elapsedMs ?? 0)
    this.#deadline = Math.max(this.#deadline, performance.now() + leftMs)
    this.#joined.add(party)
    if (party.logger) this.#output.add(party.logger)
    if (!this.#isClockFake) party.lifecycle.quiet.flush = (ms) => this.#flushForVerdict(ms)
    this.#watchdog?.watch(party.lifecycle, this.#deadline - performance.now())
  }

  async #run(reason: string): Promise<void> {
    const joined = this.#joined
    do {
      for (const { lifecycle } of joined) await lifecycle.stopped
      if (this.#callOthers(reason)) continue
      await this.#flushLastLines()
      if (await this.#listOpenHandles()) await this.#flushLastLines()
    } while (this.#lifecycles.some(({ report }) => !report))
    await this.#output.end(this.#flushMs)

    const codes = [Number(process.exitCode), ...Array.from(joined, ({ code }) => code)]
    try {
      process.exit(codes.find(Boolean) ?? 0)
    } finally {
      this.#release()
    }
  }

  /** Shuts down the containers that the exit would otherwise take with it. */
  #callOthers(reason: string): boolean {
    const others = [...parties].filter((party) => party.isWatching && !this.#joined.has(party))
    for (const party of others) void party.shutdown(reason)
    return others.length > 0
  }

  async #flushForVerdict(ms: number): Promise<Outcome> {
    const outcome = await this.#output.flush(Math.max(ms, LEAST_FLUSH_MS / 10))
    for (const what of outcome.left) this.#unflushed.add(what)
    return outcome
  }

  async #flushLastLines(): Promise<void> {
    const { left } = await this.#output.flush(this.#flushMs)
    for (const what of left.filter((it) => !this.#unflushed.has(it))) {
      this.#unflushed.add(what)
      log(stderrLogger, 'warn', { event: 'unflushed', message: `Exiting with ${what}` })
    }
  }

  /** Returns whether it logged anything. */
  async #listOpenHandles(): Promise<boolean> {
    const { loggers } = this.#output
    if (this.#isClockFake || loggers.size === 0) return false
    const open = abridge(await openHandles(), String)
    if (open.length === 0) return false
    const line = { event: 'open', message: `Still open: ${open.join(', ')}`, fields: { open } }
    for (const logger of loggers) log(logger, 'info', line)
    return true
  }

  #release(): void {
    if (current === this) current = undefined
    for (const party of this.#joined) party.unregister()
    for (const party of parties) if (party.lifecycle.report) party.unregister()
    this.#watchdog?.stop()
    this.#stopWatchingExit?.()
    this.#output.release()
  }
}
