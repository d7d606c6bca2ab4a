import type { EventEmitter } from 'node:events'
import type { IncomingMessage } from 'node:http'
import { count } from '../../../text.js'

/** As much of a request as the log needs. It holds on to nothing else. */
export interface RequestLine {
  readonly method: string
  readonly url: string
  readonly startedAt: number
}

/** What a handler writes to: a response of either protocol, or a bare HTTP/2 stream. */
export interface Reply extends EventEmitter {
  readonly writableEnded: boolean
  readonly destroyed?: boolean
  write(...args: never[]): boolean
  end(...args: never[]): unknown
}

/** When a handler last wrote. It is apart from the reply, so that it can outlive it. */
export class LastWrite {
  at = -Infinity
  readonly note = (): void => {
    this.at = performance.now()
  }
}

export interface Exchange extends RequestLine {
  readonly reply: Reply
  /** Kept up to date for a GET, which may turn out to be an event stream. */
  readonly writes: LastWrite
  /** The whole request has arrived. */
  readonly received: boolean
  /** Calls back when the handler ends the reply. With its client gone, a reply emits nothing. */
  whenEnded(callback: () => void): void
  header(name: 'content-type' | 'content-length'): unknown
}

export function lineOf(
  request: IncomingMessage,
  startedAt: number,
  url = request.url!,
): RequestLine {
  return { method: request.method!, url, startedAt }
}

/** "POST /pay": no query and no credentials, which can be secret, and nothing unprintable. */
export function describeRequest({ method, url }: RequestLine): string {
  const path = url.replace(/[?#].*/s, '').replace(/^\w+:\/\/[^/]*/, '')
  return `${method} ${path}`.slice(0, 200).replace(/[^ -~]/g, '\uFFFD')
}

/** "2 requests, oldest POST /pay 3 s" */
export function describeRequests(requests: RequestLine[]): string {
  const oldest = requests.reduce((a, b) => (b.startedAt < a.startedAt ? b : a))
  const seconds = Math.round((performance.now() - oldest.startedAt) / 1000)
  return `${count(requests.length, 'request')}, oldest ${describeRequest(oldest)} ${seconds} s`
}
