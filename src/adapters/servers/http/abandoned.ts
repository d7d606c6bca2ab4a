import { isEventStream, type Exchange, type Reply, type RequestLine } from './exchange.js'

const SAFE_METHODS = new Set(['GET', 'HEAD', 'OPTIONS', 'TRACE'])

export interface AbandonedOptions {
  /** How long to wait for a write that was fully received, and how long for anything else. */
  readonly writeMs: number
  readonly otherMs: number
  onSettled(request: RequestLine, gaveUp: boolean): void
}

/**
 * Handlers whose client has left. They may still be using the database, so each is remembered until
 * it ends its reply, or, as some never do, until its time is up.
 */
export class AbandonedHandlers {
  readonly #timers = new Map<RequestLine, NodeJS.Timeout>()
  readonly #options: AbandonedOptions

  constructor(options: AbandonedOptions) {
    this.#options = options
  }

  get size(): number {
    return this.#timers.size
  }

  requests(): Iterable<RequestLine> {
    return this.#timers.keys()
  }

  add(exchange: Exchange, fullyReceived: boolean): void {
    if (isEventStream(exchange)) return
    const { method, url, startedAt, reply } = exchange
    const isWrite = fullyReceived && !SAFE_METHODS.has(method)
    const waitMs = isWrite ? this.#options.writeMs : this.#options.otherMs
    afterEnd(reply, this.#remember({ method, url, startedAt }, waitMs))
  }

  clear(): void {
    for (const timer of this.#timers.values()) clearTimeout(timer)
    this.#timers.clear()
  }

  // A method of its own, so that the timer's closure cannot reach the reply and keep it alive.
  #remember(request: RequestLine, waitMs: number): () => void {
    const settle = (gaveUp: boolean) => {
      clearTimeout(this.#timers.get(request))
      if (this.#timers.delete(request)) this.#options.onSettled(request, gaveUp)
    }
    this.#timers.set(request, setTimeout(settle, waitMs, true).unref())
    return () => settle(false)
  }
}

/** With its socket gone, a reply emits nothing when it is ended. */
function afterEnd(reply: Reply, callback: () => void): void {
  const end = reply.end.bind(reply)
  reply.end = (...args) => {
    callback()
    return end(...args)
  }
}
