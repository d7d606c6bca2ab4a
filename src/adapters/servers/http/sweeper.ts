import type { IncomingMessage } from 'node:http'
import type { Connection } from './connection.js'
import { endEventStream, isEventStream } from './event-stream.js'
import { lineOf, type Exchange } from './exchange.js'
import type { NodeSocket } from './internals.js'
import { PATIENCE_MS, type Limits } from './limits.js'
import type { Losses } from './losses.js'

/** Decides, in each sweep of a drain, which connections have had their time, and ends them. */
export class Sweeper {
  /**
   * Time is counted up to the previous sweep, not to now. Otherwise a client would seem to have been
   * silent for as long as the event loop was blocked.
   */
  sweptAt = performance.now()
  readonly #stoppedAt = this.sweptAt
  readonly #limits: Limits
  readonly #losses: Losses
  readonly #onStreamCut: (stream: Exchange) => void
  readonly #bytesRead = new WeakMap<IncomingMessage, number>()
  /** Where the last sweep found an ordinary request, and so where the next one looks first. */
  #working: Connection | undefined

  constructor(limits: Limits, losses: Losses, onStreamCut: (stream: Exchange) => void) {
    this.#limits = limits
    this.#losses = losses
    this.#onStreamCut = onStreamCut
  }

  /** `findSending` lists the sockets that are new, or in the middle of a request's head. */
  endIdle(connections: Connection[], now: number, findSending: () => NodeSocket[]): void {
    let sending: Set<NodeSocket> | undefined
    for (const connection of connections) {
      if (connection.busy || connection.upgraded) continue
      const since = (connection.idleSince ??= now)
      if (connection.upload) {
        this.#followUpload(connection, connection.upload, now)
      } else if (this.#hasHadGrace(connection, since)) {
        // An HTTP/2 session that opened during the grace has had no GOAWAY yet.
        connection.dismiss()
        const isMidway = connection.isMidway((sending ??= new Set(findSending())))
        if (connection.busy) connection.idleSince = undefined
        else if (!isMidway || this.#hasPassed(PATIENCE_MS, since)) this.#retire(connection)
      }
    }
  }

  /** Once ordinary requests are done, ends event streams, and then upgraded sockets. */
  endLongLived(connections: Connection[], now: number, finishingAt: number): void {
    if (this.#working && hasOrdinaryRequest(this.#working)) return
    this.#working = connections.find(hasOrdinaryRequest)
    if (this.#working) return

    // The grace lets a WebSocket server in the same level say its own goodbye first.
    const upgradedAreDue =
      connections.every((connection) => connection.upgraded) &&
      this.#hasPassed(this.#limits.idleGraceMs, finishingAt)
    for (const connection of connections) {
      const streams = connection.exchanges()
      if (streams.length === 0 && !upgradedAreDue) continue
      if (streams.filter((stream) => !this.#endStream(stream)).length > 0) continue
      if (upgradedAreDue) connection.end?.()
      if (this.#hasPassed(PATIENCE_MS, (connection.endedAt ??= now))) connection.destroy()
    }
  }

  /** Whether its client is expected to send no more requests. */
  isSpent(connection: Connection, now: number): boolean {
    if (connection.upgraded || connection.dismissed) return true
    if (!connection.busy) return false
    // A reply that began before the drain has promised keep-alive, but it may also never end.
    const onlyStreams = connection.exchanges().length > 0 && !hasOrdinaryRequest(connection)
    return onlyStreams || now - this.#stoppedAt >= PATIENCE_MS
  }

  #hasHadGrace({ expectedUntil = 0 }: Connection, since: number): boolean {
    // The first look at `expectedUntil` can cost a system call. Here it is paid during the grace.
    return this.sweptAt >= expectedUntil && this.#hasPassed(this.#limits.idleGraceMs, since)
  }

  #hasPassed(ms: number, since: number): boolean {
    return this.sweptAt > since && this.sweptAt - since >= ms
  }

  /**
   * A client that may still be reading gets time to close first. Over HTTP/1 the kernel delivers the
   * rest even after that. An HTTP/2 client acknowledges as it reads, which would bring a reset.
   */
  #retire(connection: Connection): void {
    // Ask at the last moment: a request may have come in even while this sweep was running.
    if (connection.hasUnreadInput?.()) return
    const isHttp2 = connection.protocol === 'HTTP/2'
    const limitMs = isHttp2 ? this.#limits.streamMs : this.#limits.lingerMs
    if (!this.#hasPassed(limitMs, connection.largeReplyAt)) return connection.end?.()
    if (isHttp2 && connection.largeReplyAt + limitMs > this.#stoppedAt) this.#losses.add('unread')
    // Not `end`: Node sends its FIN only after other callbacks have run, so more requests cross it.
    connection.destroy()
  }

  /**
   * An upload that a handler reads is waited for as long as bytes keep coming. One that is only
   * being thrown away gets `streamMs` at most.
   */
  #followUpload(connection: Connection, upload: IncomingMessage, now: number): void {
    const { lingerMs, streamMs } = this.#limits
    const isRead = upload.listenerCount('data') + upload.listenerCount('readable') > 0
    const { bytesRead } = upload.socket
    const isMoving = bytesRead !== this.#bytesRead.get(upload)
    this.#bytesRead.set(upload, bytesRead)
    if (isMoving && (isRead || !this.#hasPassed(streamMs, this.#stoppedAt))) {
      connection.idleSince = now
    } else if (this.#hasPassed(isRead ? lingerMs : PATIENCE_MS, connection.idleSince!)) {
      if (isRead && connection.hasUnreadInput?.()) return
      if (isRead) this.#losses.add('upload', lineOf(upload, now))
      connection.destroy()
    }
  }

  /** False while the stream is writing, and has time left. */
  #endStream(stream: Exchange): boolean {
    if (stream.reply.writableEnded) return true
    const isWriting = !this.#hasPassed(PATIENCE_MS, Math.max(stream.startedAt, stream.writes.at))
    if (isWriting && !this.#hasPassed(this.#limits.streamMs, this.#stoppedAt)) return false
    endEventStream(stream)
    if (isWriting) {
      this.#losses.add('events', stream)
      this.#onStreamCut(stream)
    }
    return true
  }
}

function hasOrdinaryRequest(connection: Connection): boolean {
  return !connection.exchanges().every(isEventStream)
}
