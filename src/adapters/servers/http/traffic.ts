import type { IncomingMessage } from 'node:http'
import type {
  Http2ServerResponse,
  IncomingHttpHeaders,
  ServerHttp2Session,
  ServerHttp2Stream,
} from 'node:http2'
import type { Connection, OnAbandoned } from './connection.js'
import { Http1Connection } from './http1.js'
import { Http2Connection } from './http2.js'
import { http1Sockets, type NodeResponse, type NodeServer, type NodeSocket } from './internals.js'
import { override } from './override.js'

export interface TrafficListener {
  readonly onAbandoned: OnAbandoned
  onDisconnect(): void
}

/** Knows the open connections of one or more servers, and the requests on them. */
export class Traffic {
  readonly #http1 = new Map<NodeSocket, Http1Connection>()
  readonly #http2 = new Map<ServerHttp2Session, Http2Connection>()
  readonly #listener: TrafficListener
  #shedding = false
  /** A `session` event is emitted from within its socket's own, and does not name that socket. */
  #arriving: NodeSocket | undefined

  constructor(listener: TrafficListener) {
    this.#listener = listener
  }

  get size(): number {
    return this.#http1.size + this.#http2.size
  }

  connections(): Connection[] {
    return [...this.#http1.values(), ...this.#http2.values()]
  }

  /**
   * Wraps `emit`, because listeners will not do: socket.io removes those for `request`, and adding
   * one for `upgrade`, `checkContinue` or HTTP/2's `request` changes what the server does.
   * Returns how to stop watching.
   */
  watch(server: NodeServer): () => void {
    for (const socket of http1Sockets(server, 'all')) this.#accept(socket)
    const secure = 'setSecureContext' in server
    const { emit } = server
    let watching = true
    const restore = override(server, 'emit', (...args: [event: string, ...rest: unknown[]]) => {
      if (watching && !this.#observe(args[0], args[1], args[2], secure)) return true
      return Reflect.apply(emit, server, args) as boolean
    })
    return () => {
      watching = false
      restore()
    }
  }

  /** From now on, every client is told to take its next request elsewhere. */
  shed(): void {
    this.#shedding = true
    for (const connection of this.connections()) connection.dismiss()
  }

  /** False if the event is to be dropped. */
  #observe(event: string, first: unknown, second: unknown, secure: boolean): boolean {
    switch (event) {
      case 'request':
      case 'checkContinue':
      case 'checkExpectation':
        return this.#onRequest(first as IncomingMessage, second as NodeResponse)
      case 'connection':
        this.#accept(first as NodeSocket, secure)
        break
      case 'secureConnection':
        this.#http1.delete((first as NodeSocket)._parent!)
        this.#accept(first as NodeSocket)
        break
      case 'upgrade':
      case 'connect': {
        const connection = this.#http1.get(second as NodeSocket)
        if (connection) connection.upgraded = true
        break
      }
      case 'session':
        this.#http1.delete(this.#arriving!)
        this.#acceptSession(first as ServerHttp2Session, this.#arriving)
        break
      case 'stream':
        this.#onStream(first as ServerHttp2Stream, second as IncomingHttpHeaders)
    }
    return true
  }

  #accept(socket: NodeSocket, handshaking = false): void {
    const connection = new Http1Connection(socket, handshaking)
    this.#http1.set(socket, connection)
    this.#arriving = socket
    socket.prependListener('close', () => {
      if (this.#arriving === socket) this.#arriving = undefined
      if (!this.#http1.delete(socket)) return
      connection.reportAbandoned(this.#listener.onAbandoned)
      this.#listener.onDisconnect()
    })
  }

  #acceptSession(session: ServerHttp2Session, socket?: NodeSocket): Http2Connection {
    const connection = new Http2Connection(session, socket)
    this.#http2.set(session, connection)
    ;(socket ?? session).once('close', () => {
      this.#http2.delete(session)
      this.#listener.onDisconnect()
    })
    return connection
  }

  #onRequest(request: IncomingMessage, reply: NodeResponse): boolean {
    if (request.httpVersionMajor === 2) {
      const response = reply as unknown as Http2ServerResponse
      this.#http2.get(response.stream?.session as ServerHttp2Session)?.answerWith(response)
      return true
    }
    const connection = this.#http1.get(request.socket)
    if (connection?.admit(request, reply) === false) {
      // Unread bytes would turn the close into a reset, which can cost the client its last reply.
      request.resume()
      return false
    }
    if (this.#shedding) connection?.dismiss()
    return true
  }

  #onStream(stream: ServerHttp2Stream, headers: IncomingHttpHeaders): void {
    const session = stream.session as ServerHttp2Session
    const connection = this.#http2.get(session) ?? this.#acceptSession(session)
    connection.admit(stream, headers, this.#listener.onAbandoned)
    // Not at once: that would refuse the streams that a new client sent along with its first.
    if (this.#shedding) stream.once('close', () => connection.dismiss())
  }
}
