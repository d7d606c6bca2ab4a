import type { Root } from '../container/scope.js'
import { aBoolean, type Rule } from '../fields.js'
import { noop } from '../lifecycle/async.js'
import type { Cause, Lifecycle } from '../lifecycle/lifecycle.js'
import { logEvents } from '../report/log-events.js'
import { log, type Logger } from '../report/logger.js'
import { abridge } from '../text.js'
import { Exit, parties, type Party } from './exit.js'
import { describeListener, listenFirst, othersFor } from './listeners.js'
import { stderrLogger } from './output.js'
import { onOtherEndings } from './triggers.js'

export interface ProcessOptions {
  /**
   * Default: SIGTERM and SIGINT, and what else would kill the process unannounced: SIGHUP, SIGUSR2
   * and SIGBREAK if nothing else listens, PM2's message, and a cluster worker's disconnect.
   */
  signals?: readonly NodeJS.Signals[]
  /** Whether an uncaught exception runs the shutdown, and exits 1. Default: true. */
  onCrash?: boolean
}

export interface ShutdownHandle {
  /** Closes everything and exits, as a signal would. */
  readonly shutdown: (reason?: string) => Promise<void>
  /** Removes the handlers, and closes nothing. */
  readonly unregister: () => void
}

export const PROCESS_OPTIONS: Record<keyof ProcessOptions, Rule> = {
  signals: (value) =>
    Array.isArray(value) && value.every(canBeHandled)
      ? undefined
      : "an array of signals that a process can handle, such as ['SIGTERM']",
  onCrash: aBoolean,
}

const DEFAULT_SIGNALS = ['SIGTERM', 'SIGINT']

export function signalNumber(name: string): number | undefined {
  const { signals } = process.getBuiltinModule('node:os').constants
  return Object.hasOwn(signals, name) ? signals[name as NodeJS.Signals] : undefined
}

function canBeHandled(name: unknown): boolean {
  return typeof name === 'string' && !!signalNumber(name) && !/^SIG(KILL|STOP)$/.test(name)
}

/** The containers that have no logger of their own, and now log to stderr. */
const onStderr = new WeakSet<Lifecycle>()

/** Ties one container to the process: its signals, its crashes and its exit code. */
export class Supervisor implements Party {
  readonly lifecycle: Lifecycle
  readonly logger: Logger | false
  script: Promise<unknown> | undefined
  readonly handle: ShutdownHandle = {
    // As an event listener, `shutdown` may be handed anything, and has to go ahead.
    shutdown: (reason) => this.shutdown(typeof reason === 'string' ? reason : 'shutdown'),
    unregister: () => this.unregister(),
  }

  readonly #handlers = new Map<string, (error?: unknown) => void>()
  readonly #subscriptions: readonly (() => void)[]
  #stopLogging: (() => void) | undefined
  #exit: Exit | undefined
  #faultCode = 0

  constructor(root: Root, { signals, onCrash = true }: ProcessOptions) {
    this.lifecycle = root.lifecycle
    this.logger = root.options.logger ?? stderrLogger
    for (const signal of new Set(signals ?? DEFAULT_SIGNALS)) {
      const handler = (): void => this.#onOwnSignal(signal)
      this.#handlers.set(signal, handler)
      listenFirst(signal, handler)
    }
    if (onCrash) this.#listen('uncaughtException', (error) => this.#onCrash(error))
    parties.add(this)
    this.#logToStderr()

    const { events } = this.lifecycle
    this.#subscriptions = [
      events.on('stopping', ({ reason }) => {
        if (this.lifecycle.cause === 'failure' && this.isWatching) void this.shutdown(reason)
      }),
      // After a plain `dispose()`, nothing is left for a signal to close.
      events.on('stopped', () => this.#exit ?? this.unregister()),
      signals ? noop : onOtherEndings((reason) => this.#onOtherEnding(reason)),
    ]
  }

  get code(): number {
    return this.#faultCode || (this.lifecycle.report?.ok ? 0 : 1)
  }

  get isWatching(): boolean {
    if (this.#exit) return this.#exit.isUnderWay
    if (!parties.has(this) || this.lifecycle.report) return false
    // `process.removeAllListeners` is how many tests unregister.
    return [...this.#handlers].every(([event, handler]) => process.listenerCount(event, handler))
  }

  shutdown(reason: string, cause: Cause = 'asked'): Promise<void> {
    if (!this.#exit) {
      this.#logToStderr()
      this.#exit = Exit.join(this, reason)
    }
    void this.lifecycle.stop({ reason, cause })
    return this.#exit.done
  }

  /** On an empty event loop, Node would exit 0 with nothing closed. */
  closeWhenIdle(): void {
    this.#listen('beforeExit', () => {
      if (!this.lifecycle.teardown) void this.shutdown('nothing left to do', 'idle')
    })
  }

  onSignal(signal: string): void {
    if (!this.#exit) return void this.shutdown(signal)
    const message = `Ignored ${signal}: already shutting down`
    log(this.logger, 'info', { event: 'signal', message, fields: { signal } })
  }

  /** Rules out exit code 0. The first fault decides the code. */
  fail(code = 1): void {
    this.#faultCode ||= code
  }

  /** Logs an error that Node would have printed but for us, so even with `logger: false`. */
  logFault(event: string, message: string, error?: unknown): void {
    log(this.logger || stderrLogger, 'error', { event, message, error })
  }

  unregister(): void {
    this.#handlers.forEach((handler, event) => process.off(event, handler))
    this.#subscriptions.forEach((unsubscribe) => unsubscribe())
    parties.delete(this)
    if (!this.#exit || this.lifecycle.report) this.#stopLogging?.()
  }

  #listen(event: string, handler: (error?: unknown) => void): void {
    this.#handlers.set(event, handler)
    process.on(event, handler)
  }

  #onOwnSignal(signal: string): void {
    const listeners = this.#exit ? [] : abridge(othersFor(signal), describeListener)
    this.onSignal(signal)
    if (listeners.length === 0) return
    const message = `${signal} has other listeners, which may close things early or exit: ${listeners.join('; ')}`
    log(this.logger, 'warn', { event: 'listeners', message, fields: { signal, listeners } })
  }

  #onOtherEnding(reason: string): void {
    if (!this.#exit && this.isWatching) void this.shutdown(reason)
  }

  #onCrash(error: unknown): void {
    this.fail()
    this.logFault('crash', 'Uncaught exception', error)
    void this.shutdown('uncaughtException', 'crash')
  }

  #logToStderr(): void {
    const { lifecycle } = this
    if (this.logger !== stderrLogger || onStderr.has(lifecycle)) return
    const unsubscribe = logEvents(lifecycle, stderrLogger)
    onStderr.add(lifecycle)
    this.#stopLogging = () => {
      unsubscribe()
      onStderr.delete(lifecycle)
      this.#stopLogging = undefined
    }
  }
}
