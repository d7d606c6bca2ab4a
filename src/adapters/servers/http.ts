import type { Adapter } from '../../lifecycle/adapter.js'
import { attachServer } from './http/attach.js'
import { close } from './http/closer.js'
import { checkHttpOptions, type HttpOptions } from './http/drain.js'
import { isNodeServer } from './http/internals.js'
import { requireServer } from './http/refuse.js'

export type { HttpOptions }

/** A `close` that returns a promise takes no callback, and so belongs to something else. */
export type NotAPromise = void | null | boolean | number | (object & { then?: never })

/** A node:http, https or http2 server. The `never` fields rule out Fastify and ws. */
export interface HttpServerLike {
  close(callback: (error?: Error) => void): NotAPromise
  inject?: never
  handleUpgrade?: never
}

/** Drains a node:http, https or http2 server, such as the one that Express's `listen` returns. */
export function http(options: HttpOptions = {}): Adapter<HttpServerLike> {
  checkHttpOptions('http', options)
  return {
    stage: 'server',
    attach(server, context) {
      requireServer('http', server, context)
      if (isNodeServer(server)) return attachServer(server, options, context)
      return { dispose: () => close(server) }
    },
  }
}
