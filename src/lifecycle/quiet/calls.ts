import { channel, subscribe } from 'node:diagnostics_channel'
import type { ClientRequest, IncomingMessage } from 'node:http'

/** What undici, and so `fetch`, documents of a request on its channels. */
interface FetchRequest {
  readonly method: string
  readonly origin: string | URL
  readonly path: string
  readonly upgrade?: string | null
}

interface FetchMessage {
  readonly request: FetchRequest
  /** Names and values in turn. */
  readonly response: { readonly headers: unknown }
}

type HttpRequest = ClientRequest & { readonly res?: IncomingMessage | null }

export type Call = FetchRequest | HttpRequest

interface InFlight {
  readonly fetches: Set<FetchRequest>
  readonly requests: Set<HttpRequest>
}

const EVENT_STREAM = /^\s*text\/event-stream/i

/** Where OTLP and Sentry exporters post to. */
const EXPORT_PATH = /\/(v1\/(traces|metrics|logs)|api\/\d+\/envelope\/?)(\?|$)/

/** Jest loads a module anew for each test file, and a subscription would keep each in memory. */
const SHARED = Symbol.for('winddown.calls')

const home = channel('undici:request:create') as { [SHARED]?: InFlight }
// On import, as `gracefulShutdown()` makes its container only after the signal.
const { fetches, requests } = (home[SHARED] ??= watch())

/** The process's outbound calls that still expect a reply, or the rest of one. */
export function callsInFlight(): Call[] {
  return [...fetches, ...[...requests].filter(isAwaitingReply)]
}

/** Only the method and the host: a path or a query string may hold a secret. */
export function describeCall(call: Call): string {
  const host =
    'getHeader' in call
      ? String(call.getHeader('host') ?? call.host)
      : String(call.origin).replace(/^\w+:\/\/(.*@)?|\/$/g, '')
  return `${call.method} ${host}`
}

/** Nothing waits on the reply to such a call, and its collector may well be down. */
export function isTelemetry({ method, path }: Call): boolean {
  return method === 'POST' && EXPORT_PATH.test(path)
}

/** A reply that has fully arrived stays open for as long as nobody reads it. */
function isAwaitingReply({ res }: HttpRequest): boolean {
  return !res || !(res.complete || EVENT_STREAM.test(res.headers['content-type'] ?? ''))
}

function onFetch(message: unknown): void {
  const { request } = message as FetchMessage
  if (!request.upgrade && request.method !== 'CONNECT') fetches.add(request)
}

function onFetchHeaders(message: unknown): void {
  const { request, response } = message as FetchMessage
  if (isEventStream(response.headers)) fetches.delete(request)
}

function isEventStream(headers: unknown): boolean {
  if (!Array.isArray(headers)) {
    return EVENT_STREAM.test(String(Object(headers)['content-type']))
  }
  for (let i = 0; i < headers.length; i += 2) {
    const name = headers[i] as Buffer | string
    if (name.length === 12 && String(name).toLowerCase() === 'content-type') {
      return EVENT_STREAM.test(String(headers[i + 1]))
    }
  }
  return false
}

function onFetchEnd(message: unknown): void {
  fetches.delete((message as FetchMessage).request)
}

function onRequest(message: unknown): void {
  const { request } = message as { request: HttpRequest }
  if (request.destroyed || requests.has(request) || request.hasHeader('upgrade')) return
  requests.add(request)
  request.on('close', onRequestEnd)
}

function onRequestEnd(this: HttpRequest): void {
  requests.delete(this)
}

function watch(): InFlight {
  subscribe('undici:request:create', onFetch)
  subscribe('undici:request:headers', onFetchHeaders)
  subscribe('undici:request:trailers', onFetchEnd)
  subscribe('undici:request:error', onFetchEnd)
  // Node 20 has only the second, which comes once the whole request is written.
  subscribe('http.client.request.created', onRequest)
  subscribe('http.client.request.start', onRequest)
  return { fetches: new Set(), requests: new Set() }
}
