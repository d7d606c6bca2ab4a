import type { IncomingMessage } from 'node:http'
import { noop } from '../../../lifecycle/async.js'
import { cut, type Connection, type OnAbandoned } from './connection.js'
import type { Exchange, RequestLine } from './exchange.js'
import type { NodeResponse, NodeSocket } from './internals.js'

/**
 * An HTTP/1 socket, or one that has yet to finish its TLS handshake. The socket itself knows which
 * reply it is writing, so an ordinary request costs no listener and no allocation.
 */
export class Http1Connection implements Connection {
  upgraded = false
  dismissed = false
  idleSince: number | undefined
  endedAt: number | undefined
  readonly #socket: NodeSocket
  readonly #handshaking: boolean
  #url: string | undefined
  #startedAt = performance.now()
  /** Replies that had to queue behind another, oldest first. */
  #pipelined: Map<NodeResponse, Omit<RequestLine, 'method'>> | undefined
  #lastReply: NodeResponse | undefined

  constructor(socket: NodeSocket, handshaking = false) {
    this.#socket = socket
    this.#handshaking = handshaking
  }

  get busy(): boolean {
    return !this.upgraded && Boolean(this.#socket._httpMessage)
  }

  /** False for a request pipelined behind `Connection: close`, which could never be answered. */
  admit(request: IncomingMessage, reply: NodeResponse): boolean {
    if (this.#lastReply) return this.#lastReply === reply
    this.idleSince = this.endedAt = undefined
    if (reply.socket) {
      // Routers rewrite `url` as they go.
      this.#url = request.url
      this.#startedAt = performance.now()
    } else {
      const pipelined = (this.#pipelined ??= new Map())
      pipelined.set(reply, { url: request.url, startedAt: performance.now() })
      reply.once('finish', () => pipelined.delete(reply))
    }
    return true
  }

  exchanges(): Exchange[] {
    return this.#replies().map((reply) => this.#exchange(reply))
  }

  dismiss(): void {
    const reply = this.#replies().at(-1)
    if (this.dismissed || !reply || reply.headersSent) return
    // A request that was pipelined before we attached is still to be answered.
    if ((this.#socket.parser?.incoming ?? reply.req) !== reply.req) return
    this.dismissed = true
    this.#lastReply = reply
    closeAfter(reply)
  }

  isMidway(sending: ReadonlySet<NodeSocket>): boolean {
    return (this.#handshaking || sending.has(this.#socket)) && this.#socket.bytesRead > 0
  }

  end(): void {
    this.#socket.on('error', noop).end()
  }

  destroy(): void {
    if (this.busy) cut(this.#socket)
    else this.#socket.destroy()
  }

  /** Must run before Node's own `close` listeners, which mark every reply as destroyed. */
  reportAbandoned(onAbandoned: OnAbandoned): void {
    for (const reply of this.#replies()) {
      if (reply.writableEnded || reply.destroyed) continue
      onAbandoned(this.#exchange(reply), reply.req.complete)
    }
  }

  #replies(): NodeResponse[] {
    if (!this.busy) return []
    return [...new Set([this.#socket._httpMessage!, ...(this.#pipelined?.keys() ?? [])])]
  }

  #exchange(reply: NodeResponse): Exchange {
    return {
      method: reply.req.method!,
      url: this.#url ?? reply.req.url!,
      startedAt: this.#startedAt,
      ...this.#pipelined?.get(reply),
      reply,
      header: (name) => reply._header?.match(HEADER_LINES[name])?.[1] ?? reply.getHeader(name),
    }
  }
}

const HEADER_LINES = {
  'content-type': /^content-type:(.*)/im,
  'content-length': /^content-length:(.*)/im,
}

/** Has a reply say `Connection: close`, even if its handler, as proxies do, says otherwise. */
function closeAfter(reply: NodeResponse): void {
  const writeHead = reply.writeHead.bind(reply) as (...args: unknown[]) => NodeResponse
  reply.shouldKeepAlive = false
  reply.writeHead = (...args: unknown[]) => {
    if (reply.hasHeader('connection')) reply.setHeader('Connection', 'close')
    return writeHead(...args.map(withClose))
  }
}

/** `writeHead` takes headers as an object, as pairs, or as names and values in turn. */
function withClose(headers: unknown): unknown {
  if (typeof headers !== 'object' || headers === null) return headers
  if (!Array.isArray(headers)) {
    return Object.fromEntries(withClose(Object.entries(headers)) as [string, unknown][])
  }
  if (Array.isArray(headers[0])) return headers.map(withClose)
  return headers.map((item, i) => (i % 2 && /^connection$/i.test(headers[i - 1]) ? 'close' : item))
}
