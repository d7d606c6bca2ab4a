import type { Exchange, LastWrite, RequestLine } from './exchange.js'
import type { NodeResponse } from './internals.js'
import { beforeEachCall } from './override.js'

const HEADER_LINES = {
  'content-type': /^content-type:(.*)/im,
  'content-length': /^content-length:(.*)/im,
}

export function http1Exchange(reply: NodeResponse, line: RequestLine, writes: LastWrite): Exchange {
  return {
    ...line,
    reply,
    writes,
    received: reply.req.complete,
    header: (name) => reply._header?.match(HEADER_LINES[name])?.[1] ?? reply.getHeader(name),
    whenEnded: (callback) => whenEnded(reply, callback),
  }
}

/**
 * Wrapping `end` is not enough: in `reply.end(await body)` it has been looked up already. But every
 * `end` sets `finished`.
 */
function whenEnded(reply: NodeResponse, callback: () => void): void {
  const earlier = Object.getOwnPropertyDescriptor(reply, 'finished')
  let finished = reply.writableEnded
  Object.defineProperty(reply, 'finished', {
    get: () => finished,
    set(value: boolean) {
      finished = value
      earlier?.set?.call(reply, value)
      if (value) callback()
    },
  })
  beforeEachCall(reply, 'destroy', callback)
}
