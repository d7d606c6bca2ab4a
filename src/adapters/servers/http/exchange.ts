import type { EventEmitter } from 'node:events'
import { noop } from '../../../lifecycle/async.js'

/** As much of a request as the log needs. It holds on to nothing else. */
export interface RequestLine {
  readonly method: string
  readonly url: string
  readonly startedAt: number
}

/** What a handler writes to: a response of either protocol, or a bare HTTP/2 stream. */
export interface Reply extends EventEmitter {
  readonly writableEnded: boolean
  write(...args: never[]): boolean
  end(...args: never[]): unknown
}

export interface Exchange extends RequestLine {
  readonly reply: Reply
  header(name: 'content-type' | 'content-length'): unknown
}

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
export function endEventStream({ reply }: Exchange): void {
  if (endedByUs.has(reply)) return
  endedByUs.add(reply)
  reply.on('error', noop)
  reply.end()
  reply.write = (...args: unknown[]) => {
    const callback = args.at(-1)
    if (typeof callback === 'function') callback(new Error('The event stream ended at shutdown.'))
    return false
  }
}

/** "POST /pay": no query and no credentials, which can be secret, and nothing unprintable. */
export function describeRequest({ method, url }: RequestLine): string {
  const path = url.replace(/[?#].*/s, '').replace(/^\w+:\/\/[^/]*/, '')
  return `${method} ${path}`.slice(0, 200).replace(/[^ -~]/g, '\uFFFD')
}
