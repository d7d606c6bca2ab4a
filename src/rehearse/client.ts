import { readSync } from 'node:fs'
import { Agent, request, type IncomingMessage } from 'node:http'
import type { Socket } from 'node:net'
import { connectTo } from './address.js'

export type Body = string | Uint8Array

export interface Target {
  readonly url: URL
  readonly method: string
  readonly headers: Readonly<Record<string, string | string[]>>
}

/** What became of one request. */
export interface Outcome {
  readonly kind: 'served' | 'refused' | 'lost'
  /**
   * Served: `HTTP 200` and so on. Refused: `no connection`, or `already closed` for a connection
   * that the service had closed before the request was written. Lost: `reset` (never read),
   * `unanswered`, `cut short`, `not HTTP`, or `HTTP 500` and so on.
   */
  readonly how: string
  /** The status of a complete reply. */
  readonly status?: number
  /** The first 4,096 characters of a complete reply's body. */
  readonly reply?: string
  /** The request's body. */
  readonly sent?: Body
}

const KEPT_CHARACTERS = 4096
/** A request of up to this size is written whole or not at all. */
const ONE_WRITE_BYTES = 32_768

/** Sends one request at a time, over one keep-alive connection or a fresh one for each. */
export class Client {
  readonly #target: Target
  readonly #agent: Agent
  /** For each socket that connected. */
  readonly #states = new WeakMap<Socket, 'open' | 'closed before the write' | 'bounced the write'>()
  #waiting = false

  constructor(target: Target, keepAlive: boolean) {
    this.#target = target
    this.#agent = Object.assign(new Agent({ keepAlive }), {
      createConnection: () => {
        const socket = connectTo(target.url)
        socket.on('connect', () => socket.destroyed || this.#states.set(socket, 'open'))
        return socket.on('end', () => this.#onEnd(socket))
      },
    })
  }

  send(sent?: Body): Promise<Outcome> {
    const { url, method, headers } = this.#target
    // Without a length, Node sends the body of a GET or a DELETE with nothing to mark its end.
    const length = sent === undefined ? {} : { 'content-length': Buffer.byteLength(sent) }
    return new Promise((resolve) => {
      const outgoing = request(url, {
        method,
        headers: { ...length, ...headers },
        agent: this.#agent,
      })
      const settle = (outcome: Outcome): void => resolve({ ...outcome, sent })
      let replied = false
      this.#waiting = true
      // Node writes the request right after this event.
      outgoing.on('socket', (socket) => {
        if (!outgoing.reusedSocket || !hasEnded(socket)) return
        this.#states.set(socket.destroy(), 'closed before the write')
      })
      outgoing.on('response', (response) => {
        replied = true
        this.#waiting = false
        read(response, settle)
      })
      outgoing.on('error', (error) => {
        if (!replied) settle(this.#explain(error, outgoing.socket, sent))
      })
      outgoing.on('upgrade', (_response, socket) => {
        socket.destroy()
        settle({ kind: 'lost', how: 'not HTTP' })
      })
      outgoing.end(sent)
    })
  }

  /** Ends the connection, and with it any request that still waits. */
  close(): void {
    this.#agent.destroy()
  }

  /**
   * A connection that ends with no reply looks the same whether the service dropped the request or
   * had closed just before it was written. The second is no fault of the service: this client was
   * only too busy to notice. A closed socket answers data with a reset, which on loopback has
   * arrived by now, so one more write fails only in the second case. HTTP ignores an empty line.
   */
  #onEnd(socket: Socket): void {
    if (this.#waiting) {
      socket.write('\r\n')
      if (socket.errored) this.#states.set(socket, 'bounced the write')
    } else {
      // Once Node's own listener has seen the end, which may complete a reply.
      process.nextTick(() => socket.destroy())
    }
  }

  #explain(error: NodeJS.ErrnoException, socket: Socket | null, sent: Body = ''): Outcome {
    this.#waiting = false
    const state = socket && this.#states.get(socket)
    // This includes a connect that was reset, as no byte of the request had left.
    if (!state) return { kind: 'refused', how: 'no connection' }
    const bounced = error.syscall === 'write' || state === 'bounced the write'
    if (
      state === 'closed before the write' ||
      (bounced && Buffer.byteLength(sent) <= ONE_WRITE_BYTES)
    ) {
      return { kind: 'refused', how: 'already closed' }
    }
    if (error.code?.startsWith('HPE_')) return { kind: 'lost', how: 'not HTTP' }
    return { kind: 'lost', how: error.syscall ? 'reset' : 'unanswered' }
  }
}

/** Asks the system, since Node only learns of a close in its next turn. */
function hasEnded(socket: Socket): boolean {
  try {
    // Data that nobody asked for, such as a 408, announces a close too.
    readSync((socket as Socket & { _handle: { fd: number } })._handle.fd, Buffer.alloc(1))
    return true
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ECONNRESET'
  }
}

function read(response: IncomingMessage, settle: (outcome: Outcome) => void): void {
  const status = response.statusCode!
  let reply = ''
  response.setEncoding('utf8').on('data', (text: string) => {
    reply += text.slice(0, KEPT_CHARACTERS - reply.length)
  })
  response.on('close', () => {
    if (!response.complete) return settle({ kind: 'lost', how: 'cut short' })
    settle({ kind: status < 500 ? 'served' : 'lost', how: `HTTP ${status}`, status, reply })
  })
}
