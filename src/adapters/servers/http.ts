import { defineAdapter, type Kind } from '../kit/index.js'
import { attachServer } from './http/attach.js'
import { close } from './http/closer.js'
import { isNodeServer, SERVER_NEEDS, type NodeServer } from './http/internals.js'
import { HTTP_OPTIONS, type HttpOptions } from './http/limits.js'
import { refusingApps } from './http/refuse.js'

export type { HttpOptions }

/** A `close` that returns a promise takes no callback, and so belongs to something else. */
export type NotAPromise = void | null | boolean | number | (object & { then?: never })

/** A node:http, https or http2 server. The `never` fields rule out Fastify and ws. */
export interface HttpServerLike {
  close(callback: (error?: Error) => void): NotAPromise
  inject?: never
  handleUpgrade?: never
}

const nodeServer: Kind<NodeServer, HttpOptions> = {
  label: 'a node:http, https or http2 server',
  recognises: isNodeServer,
  needs: SERVER_NEEDS,
  attach: (server, context, options) => attachServer(server, options, context),
}

/** Drains a node:http, https or http2 server, such as the one that Express's `listen` returns. */
export const http = refusingApps(
  defineAdapter<HttpServerLike, HttpOptions>({
    name: 'adapters.http',
    stage: 'server',
    options: HTTP_OPTIONS,
    closesWith: ['close'],
    close,
    kinds: [nodeServer],
  }),
)
