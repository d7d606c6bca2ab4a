import type { AcceptOptions } from './accept-queue.js'
import { Closer, type Divert } from './closer.js'
import { http1Sockets, type NodeServer, type NodeSocket } from './internals.js'

const watched = new WeakSet<NodeServer>()

/** Does some adapter already answer for closing this server? */
export function isWatched(server: NodeServer): boolean {
  return watched.has(server)
}

/** The servers of one drain. Fastify has one for each address of `localhost`. */
export class Ports {
  /** What the first `close` that failed gave. */
  failure: { error: unknown } | undefined
  readonly #closers: Closer[] = []
  readonly #options: AcceptOptions
  readonly #onClosed: () => void

  constructor(options: AcceptOptions, onClosed: () => void) {
    this.#options = options
    this.#onClosed = onClosed
  }

  get isAccepting(): boolean {
    return this.#closers.some((closer) => closer.isAccepting)
  }

  /** Whether every port is shut, and has no socket left that could carry a request. */
  get areDone(): boolean {
    return this.#closers.every((closer) => closer.closed || closer.onlyStraysLeft)
  }

  get openSockets(): number {
    return this.#closers.reduce((sum, { server }) => sum + server._connections, 0)
  }

  /** The sockets that are new, or in the middle of sending a request. */
  readonly sending = (): NodeSocket[] =>
    this.#closers.flatMap(({ server }) => http1Sockets(server, 'active'))

  add(server: NodeServer, divert: Divert): void {
    watched.add(server)
    this.#closers.push(new Closer(server, divert))
  }

  /** Shuts those that have not been shut, or have been opened again since. */
  shut(): void {
    for (const closer of this.#closers.filter(({ needsShutting }) => needsShutting)) {
      void closer
        .shut(this.#options)
        .catch((error: unknown) => (this.failure ??= { error }))
        .then(this.#onClosed)
    }
  }

  stopAccepting(): void {
    for (const closer of this.#closers) closer.stopAccepting()
  }

  release(): void {
    for (const closer of this.#closers) closer.release()
  }
}
