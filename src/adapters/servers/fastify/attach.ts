import { AsyncResource } from 'node:async_hooks'
import { promisify } from 'node:util'
import type { AttachContext, Attachment } from '../../../lifecycle/adapter.js'
import { deferred, noop } from '../../../lifecycle/async.js'
import { succeedsWithin } from '../../kit/index.js'
import { serverHooks } from '../http/attach.js'
import { Drain } from '../http/drain.js'
import type { NodeServer } from '../http/internals.js'
import type { HttpOptions } from '../http/limits.js'
import { Listening } from '../http/listening.js'
import { override } from '../http/override.js'
import { keepContainerInContext, RequestScopes } from './awilix.js'
import { scopesOf, type App, type Internals } from './internals.js'

/**
 * `app.close()` answers new requests with 503, runs `preClose`, closes the server and, when that
 * calls back, runs `onClose`. Plugins close databases there. So it is called only after the drain,
 * once the process is quiet. If the application calls it sooner, that callback is ours to make.
 */
export function attachApp(
  root: Internals,
  context: AttachContext,
  options: HttpOptions,
): Attachment {
  const { app, state } = root
  const requestScopes = new RequestScopes(root, context)
  const drain: Drain = new Drain(options, context, (request, exchange) =>
    requestScopes.release(request, exchange, drain.limits.abandonedMs),
  )
  const hooks = serverHooks(drain, new Listening(app.server))
  let inDisposeHook = (action: () => unknown) => action()
  let onCloseBegun = false
  const forced = deferred()

  drain.watch(app.server, (callback) => {
    if (!state.closing && !drain.stopped) return false
    const proceed = () => {
      onCloseBegun ||= state.closing
      inDisposeHook(callback)
    }
    quiesce()
    drainAndWait().then(proceed, proceed)
    return true
  })
  const servers = [app.server]
  forEachExtraServer(root, (server) => {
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

  async function drainAndWait(): Promise<void> {
    await hooks.dispose()
    await Promise.race([context.quiet(), forced.promise])
  }

  async function dispose(): Promise<void> {
    quiesce()
    // `app.close()` came first, and one of its hooks may be the very caller that waits for us.
    if (onCloseBegun || (state.closing && !state.listening)) return drain.finish()

    inDisposeHook = AsyncResource.bind(inDisposeHook)
    keepContainerInContext(app, inDisposeHook)
    // A `preClose` hook may be what ends a long poll, so it cannot wait for the last reply.
    const scopes = state.listening ? scopesOf(app).filter((it) => it.hooks.preClose?.length) : []
    if (scopes.length > 0) await drain.lastRequest()
    for (const scope of scopes) if (!state.closing) await runPreClose(scope, context)
    await drainAndWait()
    await closeDrained(app)
  }

  function force(): void {
    hooks.force()
    forced.resolve()
  }

  return { ...hooks, quiesce, dispose, force }
}

/** On `localhost`, Fastify adds a server for each further address, some time after the first. */
function forEachExtraServer(root: Internals, visit: (server: NodeServer) => void): void {
  const servers = root.serverBindings
  servers.forEach(visit)
  servers.push = (...added) => {
    added.forEach(visit)
    return Array.prototype.push.apply(servers, added)
  }
}

/** Runs the `preClose` hooks as `app.close()` would, but without its 503s, and takes them from it. */
async function runPreClose({ app, hooks }: Internals, context: AttachContext): Promise<void> {
  const limitMs = app.initialConfig.pluginTimeout || context.timeoutMs
  for (const hook of hooks.preClose!.splice(0)) {
    const run = async () => (hook.length === 1 ? promisify(hook) : hook).call(app)
    if (!(await succeedsWithin(limitMs, run()))) context.warn('a preClose hook failed or hung')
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
