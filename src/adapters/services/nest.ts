import type { AttachContext, Attachment } from '../../lifecycle/adapter.js'
import { defineAdapter, has, succeedsBefore, until, untilIdle } from '../kit/index.js'
import { fastify } from '../servers/fastify.js'
import { http } from '../servers/http.js'
import { HTTP_OPTIONS, type HttpOptions } from '../servers/http/limits.js'
import { type Parts, Providers } from './nest-providers.js'
import { intercept } from './nest-proxy.js'
import { noteNestApp } from '../nest-unseen.js'

/** What `NestFactory` creates: an application, or an application context. */
export interface NestAppLike {
  close(): PromiseLike<unknown> | void
  enableShutdownHooks(): unknown
}

interface App extends Parts {
  close(signal?: string): Promise<void>
  getHttpAdapter?(): { getType(): string; getInstance(): any; getHttpServer(): any }
  getMicroservices?(): unknown[]
  unsubscribeFromProcessSignals(): void
}

function attach(app: App, context: AttachContext, options: HttpOptions): Attachment {
  noteNestApp()
  const providers = new Providers(app, context)
  const overdue = new AbortController()
  const { signal } = overdue
  let initialising: Promise<unknown> | undefined
  let isShedding = false
  let isDrained = false

  const finishWork = once(async () => {
    await providers.finish('worker', signal)
    await context.quiet()
    await untilIdle(() => providers.busy(), signal)
  })
  // Fastify waits for quiet itself, before its onClose hooks.
  const server = attachServer(app, { ...context, quiet: finishWork }, options)
  const drain = once(async () => {
    // Workers, schedules and gateways begin during init().
    if (initialising) await succeedsBefore(signal, initialising)
    await Promise.all([
      providers.finish('server', signal),
      server?.dispose({ signal, reason: 'close' }),
    ])
    providers.forgetGateways()
    await finishWork()
    isDrained = true
    if (hasMicroservice(app)) context.cut('any message that its microservices are handling')
  })
  const closeOnce = once((close: App['close'], name?: string) => close(name))

  // Nest's own handler would close the providers under running work, and then kill the process.
  app.unsubscribeFromProcessSignals()
  intercept(app, 'enableShutdownHooks', function () {
    return this
  })
  intercept(app, 'init', (init) => (initialising = init().finally(() => providers.adopt())))
  intercept(app, 'close', async (close, name) => {
    // The application's own signal handler may run just before winddown's.
    await Promise.resolve()
    if (isShedding) await until(() => context.stopping.aborted, signal)
    if (context.stopping.aborted && !signal.aborted) await drain()
    return closeOnce(close, name)
  })

  return {
    ready: (start) => server?.ready?.(start),
    shed() {
      isShedding = true
      server?.shed?.()
    },
    quiesce() {
      server?.quiesce?.()
      providers.quiesce()
    },
    async dispose({ signal: timeIsUp, reason }) {
      timeIsUp.addEventListener('abort', () => overdue.abort(timeIsUp.reason))
      await drain()
      await app.close(reason.startsWith('SIG') ? reason : undefined)
    },
    async force(force) {
      overdue.abort()
      await Promise.allSettled([server?.force?.(force), providers.force(force)])
      await app.close()
    },
    busy: () => providers.busy(),
    check: async (check) => (await server?.check?.(check)) !== false && providers.check(check),
    pending: () =>
      isDrained
        ? 'app.close()'
        : [server?.pending?.(), ...providers.pending()].filter(Boolean).join(', '),
  }
}

function attachServer(app: App, context: AttachContext, options: HttpOptions) {
  const platform = app.getHttpAdapter?.()
  if (!platform) return undefined
  return platform.getType() === 'fastify'
    ? fastify(options).attach(platform.getInstance(), context)
    : http(options).attach(platform.getHttpServer(), context)
}

/** Nest has no way to stop a transport's consuming and keep its replying. */
const hasMicroservice = (app: App) =>
  has(app, 'setIsTerminated') || !!app.getMicroservices?.().length

function once<A extends unknown[], R>(action: (...args: A) => Promise<R>) {
  let result: Promise<R> | undefined
  return (...args: A) => (result ??= action(...args))
}

/** Drains a NestJS app's requests, jobs and ticks, waits for quiet, and then closes it, once. */
export const nest = defineAdapter<NestAppLike, HttpOptions>({
  name: 'adapters.nest',
  stage: 'server',
  options: HTTP_OPTIONS,
  closesWith: ['close'],
  kinds: [
    {
      label: 'a NestJS app',
      recognises: (thing) => has(thing, 'enableShutdownHooks', 'select', 'close'),
      needs: ['container.getModules', 'unsubscribeFromProcessSignals'],
      attach,
    },
  ],
})
