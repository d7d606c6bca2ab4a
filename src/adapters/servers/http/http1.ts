import type { IncomingMessage } from 'node:http'
import { noop } from '../../../lifecycle/async.js'
import { closeAfter, isAcceptedEarly } from './close-header.js'
import { cut, type Connection, type ConnectionListener } from './connection.js'
import { LastWrite, lineOf, type Exchange, type RequestLine } from './exchange.js'
import { http1Exchange } from './http1-exchange.js'
import type { NodeResponse, NodeSocket } from './internals.js'
import { beforeEachCall } from './override.js'
import type { Pace } from './pace.js'
import { hasUnreadInput, takeByte } from './unread.js'

/** The replies to requests that no handler was given. */
const dropped = new WeakSet<NodeResponse>()

/**
 * An HTTP/1 socket, or one that has yet to finish its TLS handshake. The socket itself knows which
 * reply it is writing, so no record is kept of an ordinary request.
 */
export class Http1Connection implements Connection {
  readonly protocol = 'HTTP/1'
  upgraded = false
  handshaking = false
  idleSince: number | undefined
  endedAt: number | undefined
  readonly #socket: NodeSocket
  readonly #pace: Pace
  readonly #listener: ConnectionListener
  readonly #writes = new LastWrite()
  #url: string | undefined
  #startedAt = performance.now()
  /** Replies that had to queue behind another, oldest first. */
  #pipelined: Map<NodeResponse, RequestLine> | undefined
  /** The reply that says `Connection: close`. */
  #lastReply: NodeResponse | undefined
  #hasSparedUpload = false

  constructor(socket: NodeSocket, pace: Pace, listener: ConnectionListener) {
    this.#socket = socket
    this.#pace = pace
    this.#listener = listener
  }

  get busy(): boolean {
    const reply = this.#socket._httpMessage
    return reply != null && !this.upgraded && !dropped.has(reply)
  }

  get dismissed(): boolean {
    return this.#lastReply !== undefined
  }

  get upload(): IncomingMessage | undefined {
    const request = this.#socket.parser?.incoming
    return request && !request.complete ? request : undefined
  }

  get expectedUntil(): number {
    return this.#pace.expectedUntil
  }

  get largeReplyAt(): number {
    this.#pace.weigh()
    return this.#pace.largeReplyAt
  }

  /** Takes over what the socket was doing before we attached. */
  adopt(): void {
    const reply = this.#socket._httpMessage
    if (reply) this.follow(reply)
  }

  /** False for a request that comes behind our close, and could never be answered. */
  admit(request: IncomingMessage, reply: NodeResponse): boolean {
    if (this.#lastReply === reply) return true
    const now = performance.now()
    if (this.dismissed || this.#socket.writableEnded) {
      // A client that was told `Connection: close` knows to send it again.
      if (!this.dismissed) this.#listener.onLost('late', lineOf(request, now))
      dropped.add(reply)
      return false
    }
    this.idleSince = this.endedAt = undefined
    if (reply.socket) {
      // Routers rewrite `url` as they go.
      this.#url = request.url
      this.#startedAt = now
      this.#pace.noteRequest(now)
    } else {
      const pipelined = (this.#pipelined ??= new Map())
      pipelined.set(reply, lineOf(request, now))
      reply.once('finish', () => pipelined.delete(reply))
    }
    this.#listener.onWork(now)
    return true
  }

  /** Notes the reply's end. One that has left already, as its handler returned, costs no listener. */
  follow(reply: NodeResponse): void {
    const isSent = reply.writableEnded && reply.socket?.writableLength === 0
    if (isSent && reply.req.readableFlowing === null) return this.#noteReply(true)
    reply.on('finish', this.#onFinish)
    if (reply.req.method !== 'GET') return
    if (reply._headerSent) this.#writes.note()
    // Not `write`, which a handler may have bound or wrapped already.
    beforeEachCall(reply, '_send', this.#writes.note)
  }

  exchanges(): Exchange[] {
    return this.#replies().map((reply) => this.#exchange(reply))
  }

  dismiss(): void {
    const reply = this.#replies().at(-1)
    if (!reply || this.dismissed) return
    this.#socket.destroySoon = this.#linger
    // A request that was pipelined before we attached is still to be answered.
    if (reply.headersSent || (this.#socket.parser?.incoming ?? reply.req) !== reply.req) return
    this.#lastReply = reply
    closeAfter(reply, (status) => this.#spares(reply.req, status))
  }

  isMidway(sending: ReadonlySet<NodeSocket>): boolean {
    return (this.handshaking || sending.has(this.#socket)) && this.#socket.bytesRead > 0
  }

  hasUnreadInput(): boolean {
    return hasUnreadInput(this.#socket)
  }

  end(): void {
    if (!this.#socket.writableEnded) this.#socket.on('error', noop).end()
  }

  destroy(): void {
    // Node does not expose a TLS socket before its handshake is over, so this input cannot be served.
    if (this.handshaking && takeByte(this.#socket)) this.#listener.onLost('late')
    if (this.busy) cut(this.#socket)
    else this.#socket.destroy()
  }

  /** Must run before Node's own `close` listeners, which mark every reply as destroyed. */
  onClose(): void {
    for (const reply of this.#replies()) {
      // Without a socket, a write gets no further than this.
      beforeEachCall(reply, 'write', this.#writes.note)
      const exchange = this.#exchange(reply)
      this.#listener.onUnfinished?.(reply.req, exchange)
      if (reply.writableEnded || reply.destroyed) this.#listener.onWork(performance.now())
      else this.#listener.onAbandoned(exchange)
    }
  }

  #noteReply(isLast: boolean): void {
    const now = performance.now()
    this.#listener.onWork(now)
    this.#pace.noteReply(now, isLast)
  }

  readonly #onFinish = (): void => {
    this.#noteReply(!this.busy)
    if (!this.busy) this.upload?.once('end', this.#onFinish)
  }

  /** Keeps the connection open for an upload that was accepted early. Only once, so that it ends. */
  #spares(request: IncomingMessage, status: number): boolean {
    if (this.#hasSparedUpload || !isAcceptedEarly(request, status)) return false
    this.#lastReply = undefined
    return (this.#hasSparedUpload = true)
  }

  /**
   * Node calls this after the last reply, and would close the socket outright. Anything that the
   * client then sent would bring a reset, and with it the loss of what it had yet to read. So where
   * that can happen, we go on reading until the client closes (RFC 9112, 9.6).
   */
  readonly #linger = (): void => {
    this.#noteReply(true)
    if (this.upload) this.upload.once('end', () => this.end())
    else if (this.largeReplyAt > -Infinity || this.#pipelined) this.end()
    else Object.getPrototypeOf(this.#socket).destroySoon.call(this.#socket)
  }

  #replies(): NodeResponse[] {
    if (!this.busy) return []
    return [...new Set([this.#socket._httpMessage!, ...(this.#pipelined?.keys() ?? [])])]
  }

  #exchange(reply: NodeResponse): Exchange {
    const line = this.#pipelined?.get(reply) ?? lineOf(reply.req, this.#startedAt, this.#url)
    return http1Exchange(reply, line, this.#writes)
  }
}
