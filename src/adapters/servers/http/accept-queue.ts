import { noop } from '../../../lifecycle/async.js'
import type { ListeningHandle, NodeServer } from './internals.js'
import { override } from './override.js'

/** Far more than a kernel queues for one port, so only a flood gets here. */
const MOST_HELD = 10_000

/**
 * The socket closes after `lullMs` without a client coming or going (`busyLullMs` once one has been
 * held), or at the first empty turn after `holdMs`. A cluster's primary hands over its queue one
 * message at a time, so there an empty turn says less.
 */
const OWN_SOCKET = { lullMs: 10, busyLullMs: 25, holdMs: 250 }
const CLUSTER = { lullMs: 50, busyLullMs: 100, holdMs: 1000 }

export interface AcceptOptions {
  readonly limitMs: number
  /** When a client last connected, left or was answered. */
  stirredAt(): number
  /** `emptied` is false if connections were still coming in, and some may have been reset. */
  onClosed(emptied: boolean): void
}

/**
 * The kernel completes handshakes by itself, and resets those that are still queued when the
 * listening socket closes. Node accepts only one in each turn of the event loop. So this keeps the
 * socket open behind a closed server, takes connections until none is left, and serves them only
 * after the socket has closed: a client that is kept waiting does not come back with another.
 */
export class AcceptQueue {
  isOpen = true
  readonly #server: NodeServer
  readonly #handle: ListeningHandle
  readonly #options: AcceptOptions
  readonly #held: unknown[] = []
  readonly #restores: (() => void)[]
  readonly #startedAt = performance.now()
  #heldAt = -Infinity
  /** The turn in which we begin is already under way, so it cannot count as empty. */
  #turnWasEmpty = false

  /** Call it just before the server's `close()`. */
  constructor(server: NodeServer, handle: ListeningHandle, options: AcceptOptions) {
    this.#server = server
    this.#handle = handle
    this.#options = options
    this.#restores = [
      override(server, '_emitCloseIfDrained', noop),
      override(handle, 'close', noop),
      override(handle, 'onconnection', (errno, client) => {
        if (errno) return
        this.#held.push(client)
        this.#heldAt = performance.now()
        this.#turnWasEmpty = false
      }),
    ]
    setImmediate(this.#afterTurn)
  }

  close(emptied = true): void {
    if (!this.isOpen) return
    for (const restore of this.#restores) restore()
    // A `close` that was replaced by a stub has left the server listening.
    if (this.#server._handle !== this.#handle) this.#handle.close()
    for (const client of this.#held.splice(0)) this.#handle.onconnection(0, client)
    this.isOpen = false
    this.#server._emitCloseIfDrained()
    this.#options.onClosed(emptied)
  }

  readonly #afterTurn = (): void => {
    if (!this.isOpen) return
    const now = performance.now()
    if (this.#turnWasEmpty && this.#isGoodMoment(now)) return this.close()
    const overdue = this.#held.length > 1 && now - this.#startedAt >= this.#options.limitMs
    if (overdue || this.#held.length >= MOST_HELD) return this.close(false)
    this.#turnWasEmpty = true
    setImmediate(this.#afterTurn)
  }

  /** A connection can still slip in between the last look and the close. In a lull none does. */
  #isGoodMoment(now: number): boolean {
    const { lullMs, busyLullMs, holdMs } = 'fd' in this.#handle ? OWN_SOCKET : CLUSTER
    const calmMs = now - Math.max(this.#heldAt, this.#options.stirredAt())
    if (calmMs >= (this.#held.length > 0 ? busyLullMs : lullMs)) return true
    return now - this.#startedAt >= Math.min(holdMs, this.#options.limitMs / 2)
  }
}
