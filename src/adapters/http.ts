import type { Adapter } from '../lifecycle/adapter.js'
import { attachServer } from './http/attach.js'
import { close } from './http/closer.js'
import { checkHttpOptions, type HttpOptions } from './http/drain.js'
import { isNodeServer } from './http/internals.js'
import { wrongKind } from './http/refuse.js'
import { requireMethod } from './methods.js'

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
      if (isNodeServer(server)) return attachServer(server, options, context)
      const app = server as { listen?: unknown; use?: unknown; inject?: unknown } | undefined
      if (app?.listen && app.use && !('close' in app)) {
        throw wrongKind(
          context,
          'is an Express or Koa app, not its server. ' +
            'Pass what app.listen() or http.createServer(app) returns.',
        )
      }
      if (app?.inject) throw wrongKind(context, 'is a Fastify app. Use adapters.fastify().')
      requireMethod('http', server, ['close'], context)
      return { dispose: () => close(server) }
    },
  }
}
