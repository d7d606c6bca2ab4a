import type { NodeSocket } from './internals.js'

/** A longer pause between a reply and the next request is not a round trip. */
const LONGEST_TRIP_MS = 1000
/** For a client on another machine that has yet to send a second request. */
const ASSUMED_TRIP_MS = 300
/** About what a client's kernel takes in while the client itself is not reading. */
const LARGE_REPLY_BYTES = 65_536
/** Asking a socket for its count of bytes is too slow to do for each request. */
const WEIGH_EVERY_MS = 5

/** What the connections of one server know together. */
export class ServerPace {
  /** When a client last connected, left or was answered. */
  stirredAt = -Infinity
  /** The round trip of the connection that was measured last. */
  tripMs = 0
}

/** What the timing of a connection's requests and replies says about what is still on the wire. */
export class Pace {
  largeReplyAt = -Infinity
  readonly #socket: NodeSocket | undefined
  readonly #server: ServerPace
  /** When it connected, or was last answered. */
  #restingSince = performance.now()
  #answered = false
  #isLocal: boolean | undefined
  #sentBytes = 0
  #weighedAt = -Infinity
  /** A client that waits for each reply cannot come back sooner than one round trip. */
  #shortestPauseMs = Infinity

  constructor(socket: NodeSocket | undefined, server: ServerPace) {
    this.#socket = socket
    this.#server = server
    server.stirredAt = this.#restingSince
  }

  noteRequest(now: number): void {
    const pauseMs = now - this.#restingSince
    if (!this.#answered || pauseMs >= this.#shortestPauseMs) return
    this.#shortestPauseMs = pauseMs
    if (pauseMs <= LONGEST_TRIP_MS) this.#server.tripMs = pauseMs
  }

  /** `isLast` if no other reply is under way. */
  noteReply(now: number, isLast: boolean): void {
    this.#answered = true
    this.#restingSince = this.#server.stirredAt = now
    if (isLast && now - this.#weighedAt >= WEIGH_EVERY_MS) this.weigh()
  }

  /** Takes all that was sent since the last call for one reply. */
  weigh(): void {
    this.#weighedAt = this.#restingSince
    const before = this.#sentBytes
    this.#sentBytes = this.#socket?._bytesDispatched ?? 0
    if (this.#sentBytes - before > LARGE_REPLY_BYTES) this.largeReplyAt = this.#restingSince
  }

  /** Until when a request that the client sent on seeing the last reply may yet arrive. */
  get expectedUntil(): number {
    return this.#restingSince + 2 * this.#tripMs()
  }

  #tripMs(): number {
    if (this.#shortestPauseMs <= LONGEST_TRIP_MS) return this.#shortestPauseMs
    if (this.#shortestPauseMs < Infinity) return 0
    this.#isLocal ??= isLocal(this.#socket?.remoteAddress)
    return Math.max(this.#server.tripMs, this.#isLocal ? 0 : ASSUMED_TRIP_MS)
  }
}

function isLocal(address: string | undefined): boolean {
  return address === undefined || /^(::1$|(::ffff:)?127\.)/.test(address)
}
