import { defineAdapter, has, type Kind } from '../kit/index.js'
import { attachKind } from '../kit/kind.js'
import { attachApp } from './fastify/attach.js'
import { internalsOf, NEEDS, rootOf, type App, type Internals } from './fastify/internals.js'
import { SERVER_NEEDS } from './http/internals.js'
import { HTTP_OPTIONS, type HttpOptions } from './http/limits.js'

/** A Fastify instance. The `never` fields rule out ws, socket.io, BullMQ and Redis clients. */
export interface FastifyLike {
  close(): PromiseLike<unknown> | void
  handleUpgrade?: never
  engine?: never
  disconnect?: never
}

const label = 'a Fastify app'
const recognises = (thing: object) => has(thing, 'inject', 'addHook', 'register', 'server')

/** Fastify's private members are symbols, so `needs` is checked on a view that names them. */
const internals: Kind<Internals, HttpOptions> = {
  label,
  recognises,
  needs: [...NEEDS, ...SERVER_NEEDS.map((member) => `app.server.${member}`)],
  attach: attachApp,
}

const app: Kind<App, HttpOptions> = {
  label,
  recognises,
  attach: (instance, context, options) =>
    attachKind(internals, internalsOf(rootOf(instance)), context, options, () => instance.close()),
}

/** Drains a Fastify instance, and runs its `onClose` hooks once the process is quiet. */
export const fastify = defineAdapter<FastifyLike, HttpOptions>({
  name: 'adapters.fastify',
  stage: 'server',
  options: HTTP_OPTIONS,
  closesWith: ['close'],
  kinds: [app],
})
