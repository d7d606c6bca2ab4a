import type { Duplex } from 'node:stream'
import type { AttachContext } from '../../lifecycle/adapter.js'
import { count } from '../../text.js'
import { InFlight, wrapMethod } from '../kit/index.js'

type Call = Duplex & { readonly cancelled: boolean }

export interface Handler {
  readonly type: 'unary' | 'clientStream' | 'serverStream' | 'bidi'
  func(call: Call, respond?: (...reply: unknown[]) => void): unknown
}

interface Stream {
  /** When it last carried a message, either way. */
  usedAt: number
  /** Its handler, for as long as that has a promise pending. */
  readonly handler: InFlight
}

const UNAVAILABLE = { code: 14, details: 'The server is shutting down' }
/** A stream that has been silent this long, and whose handler has returned, is a subscription. */
const SILENT_MS = 2000

/** The handlers and the streams of one gRPC server. */
export class Calls {
  readonly #context: AttachContext
  readonly #graceMs: number
  readonly #handlers: InFlight
  readonly #streams = new Map<Call, Stream>()
  #graceEndsAt: number | undefined

  constructor(context: AttachContext, graceMs: number) {
    this.#context = context
    this.#graceMs = graceMs
    this.#handlers = new InFlight('handler', context.noteWork)
  }

  pending(): string | undefined {
    return this.#handlers.pending()
  }

  watch(handler: Handler): void {
    const repliesOnce = handler.type === 'unary' || handler.type === 'clientStream'
    wrapMethod(handler, 'func', (func) => {
      if (!repliesOnce) return (call) => this.#open(call).handler.counting(func)(call)
      const counted = this.#handlers.counting(func)
      return (call, respond) =>
        counted(call, (...reply: unknown[]) => {
          this.#context.noteWork()
          respond(...reply)
        })
    })
  }

  /** Ends the subscriptions, and once the grace is over all other streams. Call it repeatedly. */
  endStreams(): void {
    const now = performance.now()
    const isOverdue = now >= (this.#graceEndsAt ??= now + this.#graceMs)
    let cut = 0
    for (const [call, { usedAt, handler }] of this.#streams) {
      const isInUse = handler.busy() || now - usedAt < SILENT_MS
      if (call.writableEnded || (isInUse && !isOverdue)) continue
      if (isInUse) cut++
      // This is how a handler sends a status. The client knows to try another server.
      call.emit('error', UNAVAILABLE)
    }
    if (cut > 0) this.#context.cut(`${count(cut, 'gRPC stream')} in use`)
  }

  #open(call: Call): Stream {
    const { noteWork } = this.#context
    const stream = { usedAt: performance.now(), handler: new InFlight('handler', noteWork) }
    for (const method of ['write', 'push'] as const) {
      if (!(method in call)) continue
      wrapMethod(call, method, (original) => (...args) => {
        stream.usedAt = performance.now()
        return original(...args)
      })
    }
    const forget = () => this.#streams.delete(call) && noteWork()
    call.once('finish', forget).once('cancelled', forget)
    this.#streams.set(call, stream)
    return stream
  }
}
