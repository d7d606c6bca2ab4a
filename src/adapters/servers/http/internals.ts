// What Node knows about a server but has no public way to say. The tests cover each on 20 to 26.
import type { IncomingMessage, ServerResponse } from 'node:http'
import type { Server, Socket } from 'node:net'
import { has } from '../../kit/index.js'

export interface NodeServer extends Server {
  /** How many accepted sockets are open. */
  _connections: number
  /** Starts at 1, and grows with each `listen()` and `close()`. */
  _listeningId: number
  /** Set once it has been bound. */
  _connectionKey?: string
  _handle: ListeningHandle | null
  _emitCloseIfDrained(): void
  closeIdleConnections?(): void
  closeAllConnections?(): void
}

/** The members that a server has before it listens, and without which it cannot be drained. */
export const SERVER_NEEDS = ['_connections', '_listeningId', '_handle', '_emitCloseIfDrained']

/** The listening socket. A cluster worker has an imitation, with no `fd`. */
export interface ListeningHandle {
  close(): void
  listen(backlog: number): number
  onconnection(errno: number, client: ClientHandle): void
}

/** A connection, before Node wraps it in a `Socket`. */
export interface ClientHandle {
  close(): void
  getpeername?(out: object): number
}

export interface NodeSocket extends Socket {
  _handle?: {
    readonly fd?: number
    readonly writeQueueSize: number
    /** Only over TLS: takes encrypted bytes as if they had come from the network. */
    receive?(bytes: Buffer): void
  } | null
  /** As `bytesWritten`, but without what Node still buffers, which is slow to count. */
  readonly _bytesDispatched?: number
  /** The reply being written, until its last byte has left. */
  _httpMessage?: NodeResponse | null
  /** The TCP socket under a TLS one. */
  _parent?: Socket | null
  parser?: { incoming: IncomingMessage | null } | null
}

export interface NodeResponse extends ServerResponse {
  /** The head as sent. `getHeader` does not know what was passed to `writeHead`. */
  _header?: string | null
  _headerSent?: boolean
  /** Everything that is written goes through this. */
  _send(): boolean
}

/** Tells a real server from a stand-in that can only be closed. */
export function isNodeServer(value: unknown): value is NodeServer {
  return has(value, 'listen', 'getConnections', 'allowHalfOpen')
}

/** The value that `owner` keeps under a symbol which its library does not export. */
export function hidden<T>(owner: object, description: string): T | undefined {
  const key = Object.getOwnPropertySymbols(owner).find((it) => it.description === description)
  return key && (owner as Record<symbol, T>)[key]
}

/** A server's HTTP/1 sockets. An `active` one is new, or in the middle of sending a request. */
export function http1Sockets(server: NodeServer, which: 'all' | 'active'): NodeSocket[] {
  type Parsers = Record<typeof which, () => { socket: NodeSocket }[]>
  const parsers = hidden<Parsers>(server, 'http.server.connections')
  return parsers?.[which]().map((parser) => parser.socket) ?? []
}
