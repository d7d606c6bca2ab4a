import type { AttachContext } from '../../../lifecycle/adapter.js'
import { type InFlight, wrapMethod } from '../../kit/index.js'
import type { Source, Subscription } from './internals.js'

/** The subscriptions of JetStream consumers whose messages have an adapter of their own. */
export const seenByMessages = new WeakSet<Subscription>()

/** Counts the calls of a source's callback, or notes the work of its loop. */
export function watchHandlers(source: Source, handlers: InFlight, context: AttachContext): void {
  if (source.noIterator) return handlers.countCalls(source, 'callback')

  wrapMethod(source as Source & { push: unknown }, 'push', (push) => (item) => {
    // The library also queues functions, which its iterator runs between two messages.
    if (typeof item !== 'function') context.noteWork()
    push(item)
  })
  // The iterator sets this field each time that the loop's body has ended, and gives no other sign.
  let time = 0
  Object.defineProperty(source, 'time', {
    get: () => time,
    set(value: number) {
      time = value
      context.noteWork()
    },
  })
}

/** Whether a loop reads this source. One that nobody reads never says that it has ended. */
export function hasLoop(source: Source): boolean {
  return !source.noIterator && source.getProcessed() > 0
}

export function hasRunCallback(source: Source): boolean {
  return source.noIterator && source.getProcessed() > 0
}
