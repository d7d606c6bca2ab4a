import type { EventEmitter } from 'node:events'
import { WinddownError } from '../../../errors.js'
import type { NodeServer } from './internals.js'

/** How long a failure to listen waits for `ready` to claim it. */
const UNCLAIMED_MS = 1000
/** A `listen()` from before we attached may have failed already, and nothing shows whether. */
const UNSEEN_MS = 5000

/** Follows `listen()`, so that a taken port fails the start and does not crash the process. */
export class Listening {
  readonly #server: NodeServer
  readonly #errors: EventEmitter
  /** The server's `_listeningId` when it last had no `listen()` under way. */
  #settledId: number
  readonly #attachedId: number
  #failure: Error | undefined
  #timer: NodeJS.Timeout | undefined
  #onSettled: (() => void) | undefined

  /** `errors` is where the server's errors end up, if something forwards them. */
  constructor(server: NodeServer, errors: EventEmitter = server) {
    this.#server = server
    this.#errors = errors
    this.#attachedId = server._listeningId
    this.#settledId = server._connectionKey === undefined ? 1 : server._listeningId
    if (server.listening) return
    server.on('listening', this.release).on('close', this.#settle)
    // First, since the application's listener may call `listen()` again.
    errors.prependListener('error', this.#onError)
  }

  /** Settles once a `listen()` that is under way has. With none, there is nothing to wait for. */
  async ready(): Promise<void> {
    clearTimeout(this.#timer)
    if (this.#server._listeningId === this.#attachedId) {
      this.#timer = setTimeout(() => this.#onError(neverListened()), UNSEEN_MS)
    }
    while (!this.#server.listening && this.#server._listeningId > this.#settledId) {
      await new Promise<void>((resolve) => (this.#onSettled = resolve))
    }
    this.#onSettled = undefined
    if (this.#server.listening || !this.#failure) return this.release()
    // The start may be tried again, so the errors of a later `listen()` are ours too.
    clearTimeout(this.#timer)
    throw this.#failure
  }

  /** Throws if the server has listened, and no longer does. */
  check(): void {
    if (this.#server.listening || this.#server._connectionKey === undefined) return
    throw new WinddownError('NOT_READY', 'The server has stopped listening.')
  }

  /** Leaves later errors to the application. */
  readonly release = (): void => {
    clearTimeout(this.#timer)
    this.#server.off('listening', this.release).off('close', this.#settle)
    this.#errors.off('error', this.#onError)
    this.#settle()
  }

  readonly #settle = (): void => {
    this.#settledId = this.#server._listeningId
    this.#onSettled?.()
  }

  readonly #onError = (error: Error): void => {
    this.#failure = error
    this.#settle()
    if (this.#onSettled || this.#errors.listenerCount('error') > 1) return
    // If no container is starting this server, the error must crash the process as it would have.
    clearTimeout(this.#timer)
    this.#timer = setTimeout(() => {
      throw error
    }, UNCLAIMED_MS)
  }
}

function neverListened(): WinddownError {
  return new WinddownError(
    'NOT_READY',
    'The server is not listening, although listen() was called when it was created. ' +
      'Call listen() in the start hook to see its error.',
  )
}
