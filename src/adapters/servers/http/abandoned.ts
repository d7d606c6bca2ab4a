import { isEventStream } from './event-stream.js'
import type { Exchange, LastWrite, RequestLine } from './exchange.js'
import { PATIENCE_MS, type Limits } from './limits.js'

const SAFE_METHODS = new Set(['GET', 'HEAD', 'OPTIONS', 'TRACE'])

export interface AbandonedListener {
  /** A handler has ended its reply, in time or not. */
  onEnded(): void
  onForgotten(request: RequestLine, gaveUp: boolean): void
}

/**
 * Handlers that have no client any more. They may still be using the database, so each is remembered
 * until it ends its reply, or, as some never do, until its time is up.
 */
export class AbandonedHandlers {
  readonly #timers = new Map<RequestLine, NodeJS.Timeout>()
  readonly #streams = new Set<RequestLine>()
  readonly #limits: Limits
  readonly #listener: AbandonedListener

  constructor(limits: Limits, listener: AbandonedListener) {
    this.#limits = limits
    this.#listener = listener
  }

  get size(): number {
    return this.#timers.size
  }

  requests(): Iterable<RequestLine> {
    return this.#timers.keys()
  }

  /** Whether one of them is not the handler of an event stream. */
  get hasOrdinary(): boolean {
    return this.#timers.size > this.#streams.size
  }

  add(exchange: Exchange): void {
    const { abandonedMs, streamMs } = this.#limits
    const line = copyLine(exchange)
    const isWrite = exchange.received && !SAFE_METHODS.has(exchange.method)
    exchange.whenEnded(
      isEventStream(exchange)
        ? this.#remember(line, streamMs, exchange.writes)
        : this.#remember(line, isWrite ? abandonedMs : PATIENCE_MS),
    )
  }

  /** The handler of a stream that the drain has ended may yet finish, and save what it sent. */
  addCut(stream: Exchange): void {
    this.#remember(copyLine(stream), this.#limits.afterCutMs, stream.writes)
  }

  clear(): void {
    for (const timer of this.#timers.values()) clearTimeout(timer)
    this.#timers.clear()
    this.#streams.clear()
  }

  // A method of its own, so that the timer's closure cannot reach the reply and keep it alive.
  #remember(request: RequestLine, limitMs: number, writes?: LastWrite): () => void {
    const forget = (gaveUp: boolean) => {
      clearTimeout(this.#timers.get(request))
      this.#streams.delete(request)
      if (this.#timers.delete(request)) this.#listener.onForgotten(request, gaveUp)
    }
    const after = (ms: number, then: () => void) =>
      void this.#timers.set(request, setTimeout(then, ms).unref())
    const until = performance.now() + limitMs
    // Most handlers of event streams never end the reply. They are done when they stop writing.
    const whileWriting = () => {
      this.#streams.add(request)
      const now = performance.now()
      const silentAt = writes!.at + PATIENCE_MS
      if (now >= silentAt || now >= until) forget(now < silentAt)
      else after(Math.min(silentAt, until) - now, whileWriting)
    }
    if (writes) whileWriting()
    else after(limitMs, () => forget(true))
    return () => {
      this.#listener.onEnded()
      forget(false)
    }
  }
}

function copyLine({ method, url, startedAt }: RequestLine): RequestLine {
  return { method, url, startedAt }
}
