import type { IncomingMessage } from 'node:http'
import type {
  Http2ServerResponse,
  IncomingHttpHeaders,
  ServerHttp2Session,
  ServerHttp2Stream,
} from 'node:http2'
import { noop } from '../../../lifecycle/async.js'
import type { Connection, ConnectionListener } from './connection.js'
import { Http1Connection } from './http1.js'
import { Http2Connection } from './http2.js'
import {
  hidden,
  http1Sockets,
  type NodeResponse,
  type NodeServer,
  type NodeSocket,
} from './internals.js'
import { hiddenMethod, override, type Method } from './override.js'
import { Pace, ServerPace } from './pace.js'

type Event = [name: string, ...values: unknown[]]

export interface TrafficListener extends ConnectionListener {
  onDisconnect(): void
}

/** Knows the open connections of one or more servers, and the requests on them. */
export class Traffic {
  readonly pace = new ServerPace()
  readonly #http1 = new Map<NodeSocket, Http1Connection>()
  readonly #http2 = new Map<ServerHttp2Session, Http2Connection>()
  readonly #listener: TrafficListener
  #shedding = false
  /** Express does, and each later access to a reply is slow. So its replies are followed beforehand. */
  #swapsPrototypes = false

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
    if (server.listening) this.pace.stirredAt = performance.now()
    for (const socket of http1Sockets(server, 'all')) this.#accept(socket).adopt()
    // Node lists these from version 24 on.
    hidden<Set<ServerHttp2Session>>(server, 'sessions')?.forEach((it) => this.#acceptSession(it))
    const secure = 'setSecureContext' in server
    const emit = hiddenMethod(server, 'emit')
    let watching = true
    const restore = override(server, 'emit', (...args: Event) => {
      switch (watching && args[0]) {
        case 'request':
        case 'checkContinue':
        case 'checkExpectation':
          return this.#onRequest(server, emit(), args)
        case 'stream':
          return this.#onStream(server, emit(), args)
        default:
          if (watching) this.#observe(args, secure)
          return Reflect.apply(emit(), server, args)
      }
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

  /** From Node 24 on, a server's `close()` sends every session a GOAWAY with no notice. */
  sparingSessions(close: () => void): void {
    const restores = [...this.#http2.keys()].map((session) => override(session, 'close', noop))
    close()
    for (const restore of restores) restore()
  }

  #observe([event, first, second]: Event, secure: boolean): void {
    switch (event) {
      case 'connection':
        this.#accept(first as NodeSocket).handshaking = secure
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
        this.#acceptSession(first as ServerHttp2Session)
    }
  }

  #accept(socket: NodeSocket): Http1Connection {
    const connection = new Http1Connection(socket, new Pace(socket, this.pace), this.#listener)
    this.#http1.set(socket, connection)
    socket.prependListener('close', () => {
      if (!this.#http1.delete(socket)) return
      this.pace.stirredAt = performance.now()
      connection.onClose()
      this.#listener.onDisconnect()
    })
    return connection
  }

  #acceptSession(session: ServerHttp2Session): Http2Connection {
    // `session.socket` is only a restricted proxy.
    const socket = hidden<NodeSocket>(session, 'socket')
    const pace = new Pace(socket, this.pace)
    const connection = new Http2Connection(session, socket, pace, this.#listener)
    this.#http1.delete(socket!)
    this.#http2.set(session, connection)
    ;(socket ?? session).once('close', () => {
      this.#http2.delete(session)
      this.#listener.onDisconnect()
    })
    return connection
  }

  #onRequest(server: NodeServer, emit: Method, args: Event): boolean {
    const request = args[1] as IncomingMessage
    const reply = args[2] as NodeResponse
    const connection = request.httpVersionMajor === 2 ? undefined : this.#http1.get(request.socket)
    if (!connection) {
      const response = args[2] as Http2ServerResponse
      this.#http2.get(response.stream?.session as ServerHttp2Session)?.answerWith(response)
      return Reflect.apply(emit, server, args)
    }
    if (!connection.admit(request, reply)) {
      // Unread bytes would turn the close into a reset, which can cost the client its last reply.
      request.resume()
      return true
    }
    if (this.#shedding) connection.dismiss()
    if (this.#swapsPrototypes) {
      connection.follow(reply)
      return Reflect.apply(emit, server, args)
    }
    const prototype: unknown = Object.getPrototypeOf(reply)
    const wasHeard = Reflect.apply(emit, server, args)
    this.#swapsPrototypes = Object.getPrototypeOf(reply) !== prototype
    connection.follow(reply)
    return wasHeard
  }

  #onStream(server: NodeServer, emit: Method, args: Event): true {
    const [, stream, headers] = args as [string, ServerHttp2Stream, IncomingHttpHeaders]
    const session = stream.session as ServerHttp2Session | undefined
    if (!session) return true // Its client has left already.
    const connection = this.#http2.get(session) ?? this.#acceptSession(session)
    connection.admit(stream, headers, () => Reflect.apply(emit, server, args))
    if (this.#shedding) connection.dismiss()
    return true
  }
}
