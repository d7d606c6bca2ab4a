import type { AttachContext, Attachment, DisposeContext } from '../../../lifecycle/adapter.js'
import { noop } from '../../../lifecycle/async.js'
import {
  abandon,
  has,
  InFlight,
  type Kind,
  succeedsWithin,
  until,
  wrapMethod,
} from '../../kit/index.js'
import { earlyHandlers } from '../unseen.js'
import { hasLoop, hasRunCallback, seenByMessages, watchHandlers } from './handlers.js'
import type { Source, Subscription } from './internals.js'

/** Without a delay, the server may send a message straight back to the inbox that we just left. */
const NAK_DELAY_MS = 200

type Queued = { nak(delayMs: number): void } | (() => void)

interface Messages extends Source {
  /** An ordered consumer of nats 2 has no `sub`, and no `consumer._info`. */
  readonly sub?: Subscription
  readonly consumer?: { readonly _info?: { readonly config: { readonly ack_policy: string } } }
  readonly done: boolean
  readonly yields: Queued[]
  push(item: Queued): void
  getReceived(): number
  close(): Promise<unknown>
  closed(): Promise<Error | void>
}

export const messages: Kind<Messages> = {
  label: 'the result of a JetStream consume()',
  recognises: (thing) => has(thing, 'getPending', 'close', 'closed', 'status'),
  needs: ['noIterator', 'done', 'yields', 'push'],
  close: (source) => source.close(),
  attach,
}

function attach(source: Messages, context: AttachContext): Attachment {
  const handlers = new InFlight('message', context.noteWork)
  const handBack = watchPrefetched(source)
  const hasEarlyHandlers = hasRunCallback(source)
    ? earlyHandlers(context, messages.label, 'as soon as consume() resolves')
    : () => false
  if (!source.noIterator || has(source, 'callback')) watchHandlers(source, handlers, context)
  if (source.sub) seenByMessages.add(source.sub)
  void source.closed().then((error) => error && context.fail(error), context.fail)

  const stop = handlers.counting(async () => {
    // Someone has closed it, or left its loop. After a `break`, close() of nats 2 never resolves.
    if (source.done || source.sub?.isClosed()) return
    // Unlike close(), drain() keeps the messages that are on their way. It needs the server.
    await succeedsWithin(context.timeoutMs / 30, source.sub?.drain())
    const ended = source.close()
    if (!hasLoop(source)) return handBack()
    // Handing back counts as a delivery, and upsets the order. So it is the second choice.
    if (!(await succeedsWithin(context.timeoutMs / 6, ended))) handBack()
    await ended
  })

  let stopping: Promise<void> | undefined
  async function drain({ signal }: DisposeContext): Promise<void> {
    await (stopping ??= stop())
    await until(() => !hasEarlyHandlers() && !handlers.busy(), signal)
  }

  return {
    drain,
    async dispose(disposing) {
      await drain(disposing)
      await flush(source, disposing.signal)
    },
    force() {
      handBack()
      if (handlers.busy()) context.cut(handlers.pending()!)
    },
    check: () => !source.done && source.sub?.protocol.connected !== false,
    pending: handlers.pending,
  }
}

/** The connection may have no adapter, and the last acknowledgements must not wait for one. */
async function flush({ sub }: Messages, signal: AbortSignal): Promise<void> {
  const isOpen = () => sub?.protocol.connected && !sub.protocol.isClosed()
  if (!isOpen()) return
  let isFlushed = false
  abandon(sub!.protocol.flush().finally(() => (isFlushed = true)))
  // A connection that closes never answers its flushes.
  await until(() => isFlushed || !isOpen(), signal)
}

/** Returns a function that gives the server back the messages that the loop has not begun. */
function watchPrefetched(source: Messages): () => void {
  // Other policies would never deliver them again.
  if (source.noIterator || source.consumer?._info?.config.ack_policy !== 'explicit') return noop

  // The iterator takes the whole array as its batch, and leaves a new one in its place.
  let taken: Queued[] = []
  let filling = source.yields
  wrapMethod(source, 'push', (push) => (item) => {
    if (source.yields !== filling) [taken, filling] = [filling, source.yields]
    push(item)
  })

  let handedBack = 0
  return () => {
    for (const batch of [filling, taken]) {
      for (let index = batch.length - 1; index >= 0; index--) {
        if (source.getProcessed() + handedBack >= source.getReceived()) return
        const item = batch[index]!
        if (typeof item === 'function') continue
        item.nak(NAK_DELAY_MS)
        batch[index] = noop
        handedBack++
      }
    }
  }
}
