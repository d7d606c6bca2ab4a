import type {
  Http2ServerResponse,
  IncomingHttpHeaders,
  ServerHttp2Session,
  ServerHttp2Stream,
} from 'node:http2'
import { noop } from '../../../lifecycle/async.js'
import { cut, type Connection, type ConnectionListener } from './connection.js'
import type { Exchange } from './exchange.js'
import { prepareGoaway } from './goaway.js'
import { Http2Exchange } from './http2-exchange.js'
import type { NodeSocket } from './internals.js'
import type { Pace } from './pace.js'

const INTERNAL_ERROR = 2

export class Http2Connection implements Connection {
  readonly protocol = 'HTTP/2'
  readonly upgraded = false
  idleSince: number | undefined
  endedAt: number | undefined
  readonly #session: ServerHttp2Session
  readonly #socket: NodeSocket | undefined
  readonly #pace: Pace
  readonly #listener: ConnectionListener
  readonly #streams = new Map<ServerHttp2Stream, Http2Exchange>()
  #changes = 0
  /** While a GOAWAY is being prepared: what hands each new stream to its handler. */
  #held: (() => void)[] | undefined

  constructor(
    session: ServerHttp2Session,
    socket: NodeSocket | undefined,
    pace: Pace,
    listener: ConnectionListener,
  ) {
    this.#session = session
    this.#socket = socket
    this.#pace = pace
    this.#listener = listener
  }

  /** A dismissed session destroys itself after its last stream, and then flushes its socket. */
  get busy(): boolean {
    const closing = (this.#held !== undefined || this.#session.closed) && !this.#session.destroyed
    return this.#streams.size > 0 || closing || Boolean(this.#socket?.writableLength)
  }

  get dismissed(): boolean {
    return this.#session.closed && !this.#held
  }

  get largeReplyAt(): number {
    this.#pace.weigh()
    return this.#pace.largeReplyAt
  }

  /** Calls `handle` now, or once the GOAWAY has left. */
  admit(stream: ServerHttp2Stream, headers: IncomingHttpHeaders, handle: () => void): void {
    const exchange = new Http2Exchange(stream, headers)
    this.#streams.set(stream, exchange)
    this.#changes++
    this.idleSince = this.endedAt = undefined
    stream.on('close', () => this.#onStreamClose(stream))
    const begin = () => {
      if (stream.closed) return
      stream.on('aborted', () => this.#onAborted(stream, exchange))
      this.#listener.onWork(performance.now())
      handle()
    }
    if (!this.#held) return begin()
    stream.on('error', noop)
    this.#held.push(begin)
  }

  answerWith(response: Http2ServerResponse): void {
    this.#streams.get(response.stream)?.answerWith(response)
  }

  exchanges(): Exchange[] {
    return [...this.#streams.values()]
  }

  dismiss(): void {
    if (!this.#held && !this.#session.closed && !this.#session.destroyed) void this.#goAway()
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

  async #goAway(): Promise<void> {
    const held: (() => void)[] = (this.#held = [])
    const wasCalm = await prepareGoaway({
      session: this.#session,
      socket: this.#socket,
      changes: () => this.#changes,
    })
    if (!wasCalm) this.#listener.onLost('crossed')
    this.#held = undefined
    this.#session.close()
    // Each in a tick of its own, as Node does, so that a handler that throws stops no other.
    for (const begin of held) process.nextTick(begin)
  }

  #onAborted(stream: ServerHttp2Stream, exchange: Http2Exchange): void {
    const byHandler = stream.destroyed && !this.#session.destroyed
    if (byHandler) return
    exchange.noteAborted()
    this.#listener.onAbandoned(exchange)
  }

  #onStreamClose(stream: ServerHttp2Stream): void {
    this.#streams.delete(stream)
    this.#changes++
    const now = performance.now()
    this.#listener.onWork(now)
    this.#pace.noteReply(now, this.#streams.size === 0)
  }
}
