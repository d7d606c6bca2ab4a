import type { AddressInfo } from 'node:net'
import { noop } from '../../../lifecycle/async.js'
import type { ClientHandle, ListeningHandle, NodeServer } from './internals.js'
import { override } from './override.js'
import { peerOf, plug, plugAddressOf } from './plug.js'

/** Far more than a kernel queues for one port, so only a flood reaches this limit. */
const MOST_HELD = 10_000
/** A turn counts for no more than this, so that one blocked handler does not use up `limitMs`. */
const LONGEST_TURN_MS = 100
/** Under some emulated kernels a plug never works, so the tries have a limit. */
const MOST_PLUGS = 20
/** A port that has had no client for this long is closed without a plug. */
const DESERTED_MS = 1000

/**
 * The socket closes after `lullMs` without a client coming or going, or at the first empty turn after
 * `holdMs`. In a cluster, the primary has the socket. It hands over its queue one message at a time,
 * so an empty turn says less, and it needs `settleMs` to close before the held clients come back.
 */
const OWN_SOCKET = { lullMs: 10, holdMs: 100, settleMs: 0 }
const CLUSTER = { lullMs: 100, holdMs: 1000, settleMs: 100 }

export interface AcceptOptions {
  readonly limitMs: number
  /** When a client last connected, left or was answered. */
  stirredAt(): number
  /** The socket has to close while connections are still coming in. */
  onOverrun(): void
  onServed(): void
}

/**
 * The kernel completes handshakes by itself, and resets those that are still queued when the
 * listening socket closes. Node accepts only one in each turn of the event loop. So this keeps the
 * socket open behind a closed server, takes connections until none is left, and serves them only
 * after the socket has closed: a client that is kept waiting does not come back with another.
 */
export class AcceptQueue {
  state: 'taking' | 'closed' | 'served' = 'taking'
  readonly #server: NodeServer
  readonly #handle: ListeningHandle
  readonly #options: AcceptOptions
  readonly #timing: typeof OWN_SOCKET
  readonly #plugAddress: AddressInfo | undefined
  readonly #closeSocket: () => void
  readonly #held: ClientHandle[] = []
  /** Where our own connections came from. A plug that fails leaves one of them in the queue. */
  readonly #ownAddresses = new Set<string | undefined>()
  readonly #restores: (() => void)[]
  readonly #startedAt = performance.now()
  #heldAt = -Infinity
  #takingMs = 0
  #plugs = 0

  /** Call it just before the server's `close()`. */
  constructor(server: NodeServer, handle: ListeningHandle, options: AcceptOptions) {
    this.#server = server
    this.#handle = handle
    this.#options = options
    this.#timing = 'fd' in handle ? OWN_SOCKET : CLUSTER
    this.#plugAddress = plugAddressOf(server)
    this.#closeSocket = handle.close.bind(handle)
    this.#restores = [
      override(server, '_emitCloseIfDrained', noop),
      override(handle, 'close', noop),
      override(handle, 'onconnection', (errno, client) => {
        if (errno) return
        this.#held.push(client)
        this.#heldAt = performance.now()
      }),
    ]
    // The turn in which we begin is already under way, so it does not count.
    setImmediate(this.#takeTurn)
  }

  /** Closes the socket now, and hands the server what was held. */
  readonly serve = (): void => {
    if (this.state === 'served') return
    this.#close()
    for (const restore of this.#restores) restore()
    for (const client of this.#held.splice(0)) {
      if (this.#ownAddresses.has(peerOf(client))) client.close()
      else this.#handle.onconnection(0, client)
    }
    this.state = 'served'
    this.#server._emitCloseIfDrained()
    this.#options.onServed()
  }

  readonly #takeTurn = (): void => {
    const [heldBefore, turnBeganAt] = [this.#held.length, performance.now()]
    setImmediate(() => {
      if (this.state !== 'taking') return
      if (this.#held.length === heldBefore) return this.#afterEmptyTurn(turnBeganAt)
      this.#takingMs += Math.min(performance.now() - turnBeganAt, LONGEST_TURN_MS)
      const isOverdue = this.#takingMs >= this.#options.limitMs
      if (!isOverdue && this.#held.length < MOST_HELD) return this.#takeTurn()
      this.#options.onOverrun()
      this.#finish()
    })
  }

  /** Time is counted up to the start of the turn, as the queue was seen empty only after that. */
  #afterEmptyTurn(at: number): void {
    const { lullMs, holdMs } = this.#timing
    const calmMs = at - Math.max(this.#heldAt, this.#options.stirredAt())
    if (calmMs < lullMs && at - this.#startedAt < Math.min(holdMs, this.#options.limitMs / 2)) {
      setTimeout(this.#takeTurn, 1)
    } else if (this.#plugAddress && calmMs < DESERTED_MS && this.#plugs++ < MOST_PLUGS) {
      plug(this.#handle, this.#plugAddress, this.#close, (isPlugged, ownAddresses) => {
        for (const address of ownAddresses) this.#ownAddresses.add(address)
        if (isPlugged) this.#finish()
        else this.#takeTurn()
      })
    } else {
      this.#finish()
    }
  }

  #finish(): void {
    this.#close()
    if (this.#timing.settleMs > 0 && this.#held.length > 0)
      setTimeout(this.serve, this.#timing.settleMs)
    else this.serve()
  }

  readonly #close = (): void => {
    // A `close` that was replaced by a stub has left the server listening.
    if (this.state === 'taking' && this.#server._handle !== this.#handle) this.#closeSocket()
    this.state = 'closed'
  }
}
