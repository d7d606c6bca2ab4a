import type { IncomingMessage } from 'node:http'
import type { NodeResponse } from './internals.js'

/** A body up to this size has left its client before any reply can arrive. */
const SMALL_BODY_BYTES = 16_384

/** Such an upload must not get `Connection: close`, as many clients stop sending when they see it. */
export function isAcceptedEarly({ complete, headers }: IncomingMessage, status: number): boolean {
  if (complete || status >= 300) return false
  return 'transfer-encoding' in headers || Number(headers['content-length']) > SMALL_BODY_BYTES
}

/**
 * Has a reply say `Connection: close`, even if its handler, as proxies do, says otherwise.
 * `isSpared` is asked when the status is known, and can call that off.
 */
export function closeAfter(reply: NodeResponse, isSpared: (status: number) => boolean): void {
  const writeHead = reply.writeHead.bind(reply) as (...args: unknown[]) => NodeResponse
  const { shouldKeepAlive } = reply
  reply.shouldKeepAlive = false
  reply.writeHead = (...args: unknown[]) => {
    if (shouldKeepAlive && isSpared(args[0] as number)) {
      reply.shouldKeepAlive = true
      return writeHead(...args)
    }
    if (reply.hasHeader('connection')) reply.setHeader('Connection', 'close')
    return writeHead(...args.map(withClose))
  }
}

/** `writeHead` takes headers as an object, as pairs, or as names and values in turn. */
function withClose(headers: unknown): unknown {
  if (typeof headers !== 'object' || headers === null) return headers
  if (!Array.isArray(headers)) {
    return Object.fromEntries(withClose(Object.entries(headers)) as [string, unknown][])
  }
  if (Array.isArray(headers[0])) return headers.map(withClose)
  return headers.map((item, i) => (i % 2 && /^connection$/i.test(headers[i - 1]) ? 'close' : item))
}
