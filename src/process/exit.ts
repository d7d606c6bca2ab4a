import type { Lifecycle } from '../lifecycle/lifecycle.js'
import type { Logger } from '../report/logger.js'
import { flush, ignoreClosedPipes } from './output.js'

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
  readonly #restorePipes = ignoreClosedPipes()
  #deadline = 0

  /** Call it just before `party`'s teardown begins. */
  static join(party: Party, reason: string): Exit {
    if (current && !current.isUnderWay) current.#release()
    current ??= new Exit(reason)
    current.#add(party)
    return current
  }

  private constructor(reason: string) {
    this.done = Promise.resolve().then(() => this.#run(reason))
  }

  /** A test may drop its fake clock in mid-shutdown, and that shutdown then never ends. */
  get isUnderWay(): boolean {
    return this === current && this.#setTimeout === setTimeout
  }

  #add(party: Party): void {
    const { limits, teardown } = party.lifecycle
    const leftMs = limits.timeoutMs - (teardown?.deadline.elapsedMs ?? 0)
    this.#deadline = Math.max(this.#deadline, performance.now() + leftMs)
    this.#joined.add(party)
  }

  async #run(reason: string): Promise<void> {
    const joined = this.#joined
    do {
      for (const { lifecycle } of joined) await lifecycle.stopped
      if (this.#callOthers(reason)) continue
      const loggers = new Set([...joined].flatMap(({ logger }) => logger || []))
      await flush(loggers, Math.max(this.#deadline - performance.now(), LEAST_FLUSH_MS))
    } while ([...joined].some(({ lifecycle }) => !lifecycle.report))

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

  #release(): void {
    if (current === this) current = undefined
    for (const party of this.#joined) party.unregister()
    this.#restorePipes()
  }
}
