import { isThenable, noop } from '../../../lifecycle/async.js'
import type { NodeServer } from './internals.js'
import { override } from './override.js'

export type CloseCallback = (error?: Error) => void

/** Anything with a Node-style `close`. */
export interface Closable {
  close(callback: CloseCallback): unknown
}

/** Calls `close` at once. A server that was not running is as closed as we want it. */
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

/** Returns true if it has taken over a call of `close`, and will call back itself. */
export type Divert = (callback: CloseCallback) => boolean

/** Shuts a server's port, and keeps a plain `close()` from anyone else off its connections. */
export class Closer {
  readonly server: NodeServer
  /** The port is shut, and Node has seen the last socket go. */
  closed = false
  readonly #restore: () => void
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
    this.#restore = override(server, 'close', diverting)
  }

  async shut(): Promise<void> {
    const divert = this.#divert
    this.#divert = undefined
    // `close` calls this, which drops sockets that have a request on its way or a reply unsent.
    const restore = override(this.server, 'closeIdleConnections', noop)
    const closing = close(this.server)
    restore()
    this.#divert = divert
    this.#shutId = this.server._listeningId
    this.closed = false
    await closing.finally(() => (this.closed = true))
  }

  /** A start hook that was still running has called `listen()` since the port was shut. */
  get reopened(): boolean {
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
    this.#restore()
  }
}
