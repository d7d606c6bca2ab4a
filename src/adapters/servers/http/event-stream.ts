import { noop } from '../../../lifecycle/async.js'
import type { Exchange, Reply } from './exchange.js'

const endedByUs = new WeakSet<Reply>()

/**
 * Only a GET counts, since only there does the client reconnect and carry on. One that its handler
 * has ended is an ordinary reply, which a slow reader may take its time over.
 */
export function isEventStream(exchange: Exchange): boolean {
  if (exchange.reply.writableEnded) return endedByUs.has(exchange.reply)
  return (
    exchange.method === 'GET' &&
    /^\s*text\/event-stream\b/i.test(String(exchange.header('content-type'))) &&
    exchange.header('content-length') === undefined
  )
}

/** Ends a reply behind the back of its handler, which may well write to it again. */
export function endEventStream({ reply, writes }: Exchange): void {
  endedByUs.add(reply)
  reply.on('error', noop)
  reply.end()
  reply.write = (...args: unknown[]) => {
    writes.note()
    const callback = args.at(-1)
    if (typeof callback === 'function') callback(new Error('The event stream ended at shutdown.'))
    return false
  }
}
