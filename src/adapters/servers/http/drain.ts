import { aDuration, checkFields } from '../../../fields.js'
import type { AttachContext } from '../../../lifecycle/adapter.js'
import { noop } from '../../../lifecycle/async.js'
import { count } from '../../../text.js'
import { timeoutOf } from '../../methods.js'
import { AbandonedHandlers } from './abandoned.js'
import { Closer, type Divert } from './closer.js'
import type { Connection } from './connection.js'
import { describeRequest, endEventStream, isEventStream, type RequestLine } from './exchange.js'
import { http1Sockets, type NodeServer, type NodeSocket } from './internals.js'
import { Traffic } from './traffic.js'

export interface HttpOptions {
  /** How long an idle connection stays open for a request that may be on its way. Default 100. */
  readonly idleGraceMs?: number
}

export function checkHttpOptions(adapter: string, options: HttpOptions): void {
  checkFields(options, { idleGraceMs: aDuration }, () => `adapters.${adapter}()`)
}

/** How long a client gets to finish what it has begun, or to take its leave. */
export const PATIENCE_MS = 1000
const SWEEP_MS = 5

const watched = new WeakSet<NodeServer>()

/** Does some adapter already answer for closing this server? */
export function isWatched(server: NodeServer): boolean {
  return watched.has(server)
}

/**
 * Takes one or more servers out of service without losing a request, in three steps:
 *
 * 1. `shed`: replies tell clients to go elsewhere.
 * 2. `stop`: the ports are shut, and idle connections end after their grace.
 * 3. `finish`: once ordinary requests are done, event streams end, and then upgraded sockets.
 */
export class Drain {
  stopped = false
  readonly #idleGraceMs: number
  readonly #context: AttachContext | undefined
  readonly #closers: Closer[] = []
  readonly #releases: (() => void)[] = []
  readonly #abandoned: AbandonedHandlers
  readonly #traffic = new Traffic({
    onAbandoned: (exchange, fullyReceived) => {
      if (!this.#over) this.#abandoned.add(exchange, fullyReceived)
    },
    onDisconnect: () => this.#settleIfDone(),
  })

  #timer: NodeJS.Timeout | undefined
  #stoppedAt = 0
  #sweptAt = 0
  #finishingAt = 0
  /** Where the last sweep found an ordinary request, and so where the next one looks first. */
  #working: Connection | undefined
  #givenUp: { first: RequestLine; count: number } | undefined
  #failure: { error: unknown } | undefined
  #onQuiet: (() => void) | undefined
  #onOver: (() => void) | undefined
  #finished: Promise<void> | undefined
  #over = false

  constructor({ idleGraceMs = 100 }: HttpOptions, context: AttachContext | undefined) {
    this.#idleGraceMs = idleGraceMs
    this.#context = context
    this.#abandoned = new AbandonedHandlers({
      writeMs: timeoutOf(context) / 2,
      otherMs: PATIENCE_MS,
      onSettled: (request, gaveUp) => {
        if (gaveUp && this.stopped) (this.#givenUp ??= { first: request, count: 0 }).count++
        this.#settleIfDone()
      },
    })
  }

  watch(server: NodeServer, divert: Divert): void {
    const closer = new Closer(server, divert)
    watched.add(server)
    this.#closers.push(closer)
    this.#releases.push(this.#traffic.watch(server), () => closer.release())
    if (this.stopped) this.#shut(closer)
  }

  shed(): void {
    this.#traffic.shed()
  }

  stop(): void {
    if (this.stopped) return
    this.stopped = true
    this.#stoppedAt = this.#sweptAt = performance.now()
    for (const closer of this.#closers) this.#shut(closer)
    this.shed()
    this.#sweep()
  }

  /** Stops, and resolves when no client is expected to send another request. */
  quiet(): Promise<void> {
    this.stop()
    return new Promise((resolve) => {
      this.#onQuiet = resolve
      this.#sweep()
    })
  }

  /** Stops, and resolves when the last connection and the last handler are done. */
  finish(): Promise<void> {
    this.stop()
    if (!this.#finished) {
      this.#finishingAt = performance.now()
      for (const closer of this.#closers) if (closer.reopened) this.#shut(closer)
      this.#finished = new Promise<void>((resolve) => (this.#onOver = resolve)).then(() => {
        if (this.#failure) throw this.#failure.error
      })
      this.#sweep()
    }
    return this.#finished
  }

  force(): void {
    this.finish().catch(noop) // Whoever called `finish` first has the error.
    this.#settle()
    for (const connection of this.#traffic.connections()) connection.destroy()
  }

  pending(): string | undefined {
    const inFlight = this.#traffic.connections().flatMap((connection) => connection.exchanges())
    const requests = [...inFlight, ...this.#abandoned.requests()]
    if (requests.length === 0) {
      const open = this.#closers.reduce((sum, { server }) => sum + server._connections, 0)
      return open > 0 ? count(open, 'connection') : undefined
    }
    const oldest = requests.reduce((a, b) => (b.startedAt < a.startedAt ? b : a))
    const seconds = Math.round((performance.now() - oldest.startedAt) / 1000)
    return `${count(requests.length, 'request')}, oldest ${describeRequest(oldest)} ${seconds} s`
  }

  #shut(closer: Closer): void {
    void closer
      .shut()
      .catch((error: unknown) => (this.#failure ??= { error }))
      .then(() => this.#settleIfDone())
  }

  /** Only what depends on time is polled. The end itself comes from an event, without delay. */
  #sweep(): void {
    clearTimeout(this.#timer)
    const connections = this.#traffic.connections()
    const now = performance.now()
    this.#endIdle(connections, now)
    if (this.#finished) this.#endLongLived(connections, now)
    if (this.#onQuiet && connections.every((it) => this.#isQuiet(it, now))) this.#onQuiet()
    this.#settleIfDone()
    if (this.#over || this.#traffic.size + this.#abandoned.size === 0) return
    this.#timer = setTimeout(() => {
      this.#sweptAt = now
      this.#sweep()
    }, SWEEP_MS)
    if (!this.#finished && !this.#onQuiet) this.#timer.unref()
  }

  /**
   * Time is counted up to the previous sweep, not to now. Sockets have been read since then, so a
   * request that arrived while the event loop was blocked is not taken for silence.
   */
  #hasPassed(ms: number, since: number): boolean {
    return this.#sweptAt > since && this.#sweptAt - since >= ms
  }

  #endIdle(connections: Connection[], now: number): void {
    let sending: Set<NodeSocket> | undefined
    for (const connection of connections) {
      if (connection.busy || connection.upgraded) continue
      const since = (connection.idleSince ??= now)
      if (!this.#hasPassed(this.#idleGraceMs, since)) continue
      // An HTTP/2 session that opened during the grace has had no GOAWAY yet.
      connection.dismiss()
      sending ??= new Set(this.#closers.flatMap(({ server }) => http1Sockets(server, 'active')))
      if (!connection.isMidway(sending) || this.#hasPassed(PATIENCE_MS, since)) connection.destroy()
    }
  }

  #endLongLived(connections: Connection[], now: number): void {
    if (this.#abandoned.size > 0 || (this.#working && hasOrdinaryRequest(this.#working))) return
    this.#working = connections.find(hasOrdinaryRequest)
    if (this.#working) return

    // The grace lets a WebSocket server in the same level say its own goodbye first.
    const upgradedAreDue =
      connections.every((connection) => connection.upgraded) &&
      this.#hasPassed(this.#idleGraceMs, this.#finishingAt)
    for (const connection of connections) {
      const streams = connection.exchanges()
      if (streams.length === 0 && !upgradedAreDue) continue
      streams.forEach(endEventStream)
      if (upgradedAreDue && connection.endedAt === undefined) connection.end?.()
      if (this.#hasPassed(PATIENCE_MS, (connection.endedAt ??= now))) connection.destroy()
    }
  }

  /** A reply that began before the drain has promised keep-alive, but it may also never end. */
  #isQuiet(connection: Connection, now: number): boolean {
    if (connection.upgraded || connection.dismissed) return true
    if (!connection.busy) return false
    return !hasOrdinaryRequest(connection) || now - this.#stoppedAt >= PATIENCE_MS
  }

  #settleIfDone(): void {
    if (!this.stopped || this.#traffic.size > 0) return
    this.#onQuiet?.()
    if (!this.#finished || this.#abandoned.size > 0) return
    if (this.#closers.every((closer) => closer.closed || closer.onlyStraysLeft)) this.#settle()
  }

  #settle(): void {
    if (this.#over) return
    this.#over = true
    clearTimeout(this.#timer)
    this.#abandoned.clear()
    for (const release of this.#releases) release()
    if (this.#givenUp) {
      this.#context?.warn(
        `gave up on ${count(this.#givenUp.count, 'handler')} whose client had left, ` +
          `first ${describeRequest(this.#givenUp.first)}`,
      )
    }
    this.#onQuiet?.()
    this.#onOver?.()
  }
}

function hasOrdinaryRequest(connection: Connection): boolean {
  return !connection.exchanges().every(isEventStream)
}
