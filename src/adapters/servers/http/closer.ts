import type { Worker } from 'node:cluster'
import { isThenable, noop } from '../../../lifecycle/async.js'
import { isClockFake } from '../../../lifecycle/clock.js'
import { AcceptQueue, type AcceptOptions } from './accept-queue.js'
import type { NodeServer } from './internals.js'
import { override } from './override.js'

export type CloseCallback = (error?: Error) => void

/** Anything with a Node-style `close`. */
export interface Closable {
  close(callback: CloseCallback): unknown
}

/** Calls `close` at once. It is no error if the server was not running. */
export function close(server: Closable): Promise<void> {
  return new Promise((resolve, reject) => {
    const result = server.close((error) => {
      if (error && (error as NodeJS.ErrnoException).code !== 'ERR_SERVER_NOT_RUNNING') reject(error)
      else resolve()
    })
    // A stand-in may answer with a promise instead, as `sinon.stub().resolves()` does.
    if (isThenable(result)) result.then(() => server.close.length === 0 && resolve(), reject)
  })
}

/** A cluster worker that disconnects has Node close its servers, and turn new connections away. */
export function isLeavingCluster(): boolean {
  const { worker } = process.getBuiltinModule('node:cluster') as { worker?: Worker }
  return worker?.exitedAfterDisconnect === true
}

/** Returns true if it has taken over a call of `close`, and will call back itself. */
export type Divert = (callback: CloseCallback) => boolean

/** Shuts a server's port, and stops other callers of `close()` from dropping its connections. */
export class Closer {
  readonly server: NodeServer
  /** The port is shut, and Node has seen the last socket go. */
  closed = false
  readonly #restores: (() => void)[] = []
  #queue: AcceptQueue | undefined
  #divert: Divert | undefined
  #shutId: number | undefined

  constructor(server: NodeServer, divert: Divert) {
    this.server = server
    this.#divert = divert
    // A proxy, so that a spy on `close` can still be read through it.
    // oxlint-disable-next-line typescript/unbound-method
    const diverting = new Proxy(server.close, {
      apply: (plain, self, args: [CloseCallback?]) =>
        this.#divert?.(args[0] ?? noop) ? self : Reflect.apply(plain, self, args),
    })
    this.#restores.push(override(server, 'close', diverting))
  }

  async shut(options: AcceptOptions): Promise<void> {
    const { server } = this
    // A fake clock may never bring the next turn of the event loop.
    const hasTurns = !isClockFake() && !('clock' in setImmediate)
    if (server._handle && hasTurns && !isLeavingCluster()) {
      this.#queue = new AcceptQueue(server, server._handle, options)
    }
    // `close` calls this, and so does Fastify 4 after it. It drops sockets that have a request on
    // its way or a reply unsent.
    this.#restores.unshift(override(server, 'closeIdleConnections', () => {}))
    const divert = this.#divert
    this.#divert = undefined
    const closing = close(server)
    this.#divert = divert
    this.#shutId = this.server._listeningId
    this.closed = false
    await closing.finally(() => (this.closed = true))
  }

  /** Connections that were queued at the shut have yet to be handed to the server. */
  get isAccepting(): boolean {
    return this.#queue !== undefined && this.#queue.state !== 'served'
  }

  stopAccepting(): void {
    this.#queue?.serve()
  }

  /** Also if a start hook that was still running has called `listen()` since the port was shut. */
  get needsShutting(): boolean {
    return this.server._listeningId !== this.#shutId
  }

  /**
   * Are the sockets that remain ones that carry no request? Those that were upgraded or silent
   * before we attached cannot be found. Nor can HTTP/2 sessions, but they may be busy.
   */
  get onlyStraysLeft(): boolean {
    return this.server._connections > 0 && !('updateSettings' in this.server)
  }

  release(): void {
    this.#divert = undefined
    for (const restore of this.#restores) restore()
  }
}
