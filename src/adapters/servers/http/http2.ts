import type {
  Http2ServerResponse,
  IncomingHttpHeaders,
  ServerHttp2Session,
  ServerHttp2Stream,
} from 'node:http2'
import { cut, type Connection, type OnAbandoned } from './connection.js'
import type { Exchange, Reply } from './exchange.js'
import type { NodeSocket } from './internals.js'
import { override } from './override.js'

const INTERNAL_ERROR = 2

export class Http2Connection implements Connection {
  readonly upgraded = false
  idleSince: number | undefined
  endedAt: number | undefined
  readonly #session: ServerHttp2Session
  /** Unknown if the session began before we attached: it only lends out a restricted proxy. */
  readonly #socket: NodeSocket | undefined
  readonly #streams = new Map<ServerHttp2Stream, StreamExchange>()

  constructor(session: ServerHttp2Session, socket?: NodeSocket) {
    this.#session = session
    this.#socket = socket
  }

  /** A dismissed session destroys itself after its last stream, and then flushes its socket. */
  get busy(): boolean {
    const closing = this.#session.closed && !this.#session.destroyed
    return this.#streams.size > 0 || closing || Boolean(this.#socket?.writableLength)
  }

  get dismissed(): boolean {
    return this.#session.closed
  }

  admit(stream: ServerHttp2Stream, headers: IncomingHttpHeaders, onAbandoned: OnAbandoned): void {
    const exchange = new StreamExchange(stream, headers)
    this.#streams.set(stream, exchange)
    this.idleSince = this.endedAt = undefined
    stream.on('aborted', () => {
      const byHandler = stream.destroyed && !this.#session.destroyed
      if (byHandler) return
      const end = stream.end.bind(stream)
      onAbandoned(exchange, stream.endAfterHeaders || stream.readableEnded)
      // Node is about to end the stream itself, which must not pass for the handler's doing.
      const restore = override(stream, 'end', () => {
        restore()
        return end()
      })
    })
    stream.on('close', () => this.#streams.delete(stream))
  }

  /** The handler answers through the compatibility API, not on the stream. */
  answerWith(response: Http2ServerResponse): void {
    const exchange = this.#streams.get(response.stream)
    if (exchange) exchange.response = response
  }

  exchanges(): Exchange[] {
    return [...this.#streams.values()]
  }

  dismiss(): void {
    this.#session.close()
  }

  /** It may still be reading, and would lose the rest if its acknowledgements met a closed port. */
  isMidway(): boolean {
    return Boolean(this.#socket?.bytesRead)
  }

  destroy(): void {
    if (this.#socket) return cut(this.#socket)
    if (!this.#session.destroyed) this.#session.goaway(INTERNAL_ERROR)
    this.#session.destroy()
  }
}

class StreamExchange implements Exchange {
  readonly method: string
  readonly url: string
  readonly startedAt = performance.now()
  response: Http2ServerResponse | undefined
  readonly #stream: ServerHttp2Stream

  constructor(stream: ServerHttp2Stream, headers: IncomingHttpHeaders) {
    this.#stream = stream
    this.method = headers[':method']!
    this.url = headers[':path'] ?? ''
  }

  get reply(): Reply {
    return this.response ?? this.#stream
  }

  header(name: string): unknown {
    const headers = this.#stream.sentHeaders ?? this.response?.getHeaders() ?? {}
    return Object.entries(headers).find(([key]) => key.toLowerCase() === name)?.[1]
  }
}
