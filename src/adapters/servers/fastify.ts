import { AsyncResource } from 'node:async_hooks'
import { promisify } from 'node:util'
import type { Adapter, AttachContext, Attachment } from '../../lifecycle/adapter.js'
import { noop } from '../../lifecycle/async.js'
import { serverHooks } from './http/attach.js'
import { checkHttpOptions, Drain, type HttpOptions } from './http/drain.js'
import { hidden, isNodeServer, type NodeServer } from './http/internals.js'
import { Listening } from './http/listening.js'
import { override } from './http/override.js'
import { requireServer } from './http/refuse.js'
import { timeoutOf } from '../methods.js'
import { succeedsWithin } from '../waiting.js'

/** A Fastify instance. The `never` fields rule out ws, socket.io, BullMQ and Redis clients. */
export interface FastifyLike {
  close(): PromiseLike<unknown> | void
  handleUpgrade?: never
  engine?: never
  disconnect?: never
}

interface App extends FastifyLike {
  readonly server: NodeServer
  readonly initialConfig: {
    readonly pluginTimeout: number
    readonly forceCloseConnections?: unknown
  }
  /** Put there by @fastify/awilix. */
  diContainer?: { dispose(): unknown }
}

interface State {
  readonly listening: boolean
  readonly closing: boolean
  /** Makes a `listen()` that is under way bind nothing more. */
  aborted?: boolean
}

type Hook = (done?: (error: unknown) => void) => unknown

/** Drains a Fastify instance, and runs its `onClose` hooks after the last handler. */
export function fastify(options: HttpOptions = {}): Adapter<FastifyLike> {
  checkHttpOptions('fastify', options)
  return {
    stage: 'server',
    attach(instance, context) {
      requireServer('fastify', instance, context)
      const app = rootOf(instance)
      if (isNodeServer(app?.server)) return attachApp(app, options, context)
      return { dispose: () => instance.close() }
    },
  }
}

/**
 * `app.close()` answers new requests with 503, runs `preClose`, closes the server and, when that
 * calls back, runs `onClose`. So it is called only after the drain. If the application calls it
 * sooner, that callback is ours to make.
 */
function attachApp(app: App, options: HttpOptions, context: AttachContext | undefined): Attachment {
  const state = hidden<State>(app, 'fastify.state')!
  const drain = new Drain(options, context)
  const hooks = serverHooks(drain, new Listening(app.server))
  let inDisposeHook = (action: () => unknown) => action()
  let onCloseBegun = false

  drain.watch(app.server, (callback) => {
    if (!state.closing && !drain.stopped) return false
    const proceed = () => {
      onCloseBegun ||= state.closing
      inDisposeHook(callback)
    }
    hooks.dispose().then(proceed, proceed)
    return true
  })
  const servers = [app.server]
  forEachExtraServer(app, (server) => {
    servers.push(server)
    // Fastify closes these as soon as the first server is empty.
    drain.watch(server, () => drain.stopped)
  })

  function quiesce(): void {
    state.aborted = true
    if (app.initialConfig.forceCloseConnections === true) {
      for (const server of servers) server.closeAllConnections = noop
    }
    hooks.quiesce()
  }

  async function dispose(): Promise<void> {
    quiesce()
    // `app.close()` came first, and one of its hooks may be the very caller that waits for us.
    if (onCloseBegun || (state.closing && !state.listening)) return drain.finish()

    inDisposeHook = AsyncResource.bind(inDisposeHook)
    keepContainerInContext(app, inDisposeHook)
    // A `preClose` hook may be what ends a long poll, so it cannot wait for the last request.
    const scopes = state.listening ? scopesWithPreClose(app) : []
    if (scopes.length > 0) await drain.quiet()
    for (const scope of scopes) if (!state.closing) await runPreClose(scope, context)
    await hooks.dispose()
    await closeDrained(app)
  }

  return { ...hooks, quiesce, dispose }
}

/** The instance that a plugin is given inherits from its parent's. A stand-in has no root. */
function rootOf(scope: object | null): App | undefined {
  if (scope === null) return undefined
  return hidden(scope, 'fastify.state') ? (scope as App) : rootOf(Object.getPrototypeOf(scope))
}

/** On `localhost`, Fastify adds a server for each further address, some time after the first. */
function forEachExtraServer(app: App, visit: (server: NodeServer) => void): void {
  const servers = hidden<NodeServer[]>(app, 'fastify.serverBindings')!
  servers.forEach(visit)
  servers.push = (...added) => {
    added.forEach(visit)
    return Array.prototype.push.apply(servers, added)
  }
}

function preCloseHooks(scope: App): Hook[] {
  return hidden<{ preClose: Hook[] }>(scope, 'fastify.hooks')!.preClose
}

function scopesWithPreClose(scope: App): App[] {
  const below = hidden<App[]>(scope, 'fastify.children')!.flatMap(scopesWithPreClose)
  return preCloseHooks(scope).length > 0 ? [scope, ...below] : below
}

/** Runs the `preClose` hooks as `app.close()` would, but without its 503s, and takes them from it. */
async function runPreClose(scope: App, context: AttachContext | undefined): Promise<void> {
  const limitMs = scope.initialConfig.pluginTimeout || timeoutOf(context)
  for (const hook of preCloseHooks(scope).splice(0)) {
    const run = async () => (hook.length === 1 ? promisify(hook) : hook).call(scope)
    if (!(await succeedsWithin(limitMs, run()))) context?.warn('a preClose hook failed or hung')
  }
}

/** Closing the server again would wait for any socket that was upgraded before we attached. */
async function closeDrained(app: App): Promise<void> {
  const restore = override(app.server, 'close', (callback) => {
    callback?.()
    return app.server
  })
  await Promise.resolve(app.close()).finally(restore)
}

/**
 * @fastify/awilix disposes the container from `onClose`, which only returns at once in the context
 * of a dispose hook. An earlier hook that calls `done` from a socket's event loses that context.
 */
function keepContainerInContext(app: App, inContext: (action: () => unknown) => unknown): void {
  const container = app.diContainer
  if (!container) return
  const dispose = () => inContext(() => container.dispose())
  app.diContainer = Object.create(container, { dispose: { value: dispose } })
}
