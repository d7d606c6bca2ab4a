// What Fastify 4 and 5 keep under symbols that they do not export.
import { hidden, type NodeServer } from '../http/internals.js'

export type Hook = (done?: (error: unknown) => void) => unknown

/** The root instance, or the one that a plugin is given. */
export interface App {
  readonly server: NodeServer
  readonly initialConfig: {
    readonly pluginTimeout: number
    readonly forceCloseConnections?: unknown
  }
  /** Put there by @fastify/awilix. */
  diContainer?: { dispose(): unknown }
  addHook(name: 'onReady', hook: () => Promise<void>): unknown
  close(): PromiseLike<unknown>
}

export interface Internals {
  readonly app: App
  readonly state: {
    readonly started: boolean
    readonly listening: boolean
    readonly closing: boolean
    /** Makes a `listen()` that is under way bind nothing more. */
    aborted?: boolean
  }
  /** The servers of the further addresses of `localhost`. */
  readonly serverBindings: NodeServer[]
  /** Fastify has had `preClose` since 4.16. */
  readonly hooks: { readonly preClose?: Hook[]; readonly onResponse: Hook[] }
  readonly children: App[]
  readonly Request: { readonly prototype: object }
}

export const NEEDS = ['state.closing', 'serverBindings', 'hooks.onResponse', 'children', 'Request']

/** The instance's own values, each under the description of its symbol. */
export function internalsOf(app: App): Internals {
  const entries = Object.getOwnPropertySymbols(app).map((key) => [
    key.description?.replace(/^fastify\./, ''),
    Reflect.get(app, key),
  ])
  return { ...Object.fromEntries(entries), app }
}

/** The instance that a plugin is given inherits from its parent's. */
export function rootOf(scope: App): App {
  const parent = Object.getPrototypeOf(scope)
  return hidden(scope, 'fastify.state') || !parent?.server ? scope : rootOf(parent)
}

/** An instance and those of all its plugins, parents first. */
export function scopesOf(app: App): Internals[] {
  const scope = internalsOf(app)
  return [scope, ...scope.children.flatMap(scopesOf)]
}
