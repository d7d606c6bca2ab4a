import type { AttachContext, Attachment } from '../../lifecycle/adapter.js'
import { defineAdapter, has, succeedsBefore } from '../kit/index.js'
import { fastify } from '../servers/fastify.js'
import { http, type HttpOptions } from '../servers/http.js'
import { aDuration } from '../../fields.js'
import { type Modules, Providers } from './nest-providers.js'
import { noteNestApp } from './nest-unseen.js'

/** What `NestFactory` creates: an application, or an application context. */
export interface NestAppLike {
  close(): PromiseLike<unknown> | void
  enableShutdownHooks(): unknown
}

interface App {
  close(signal?: string): Promise<void>
  init(): Promise<unknown>
  getHttpAdapter?(): { getType(): string; getInstance(): any; getHttpServer(): any }
  unsubscribeFromProcessSignals(): void
  readonly container: { getModules(): Modules }
}

/**
 * The app is a Proxy. It drops assignments, and each method that it hands out looks itself up again
 * when called, so `wrapMethod` would loop. `replacement` gets the plain method of the real app.
 */
function intercept(
  app: App,
  name: string,
  replacement: (plain: Function, ...args: any[]) => unknown,
) {
  const plain =
    Object.getOwnPropertyDescriptor(app, name)?.value ?? Object.getPrototypeOf(app)[name]
  function value(this: App, ...args: unknown[]): unknown {
    return replacement.call(this, plain.bind(this), ...args)
  }
  Object.defineProperty(app, name, { value, writable: true, configurable: true })
}

function attachServer(app: App, context: AttachContext, options: HttpOptions) {
  const platform = app.getHttpAdapter?.()
  if (platform?.getType() === 'fastify')
    return fastify(options).attach(platform.getInstance(), context)
  return platform && http(options).attach(platform.getHttpServer(), context)
}

function once<A extends unknown[], R>(action: (...args: A) => Promise<R>) {
  let result: Promise<R> | undefined
  return (...args: A) => (result ??= action(...args))
}

function attach(app: App, context: AttachContext, options: HttpOptions): Attachment {
  noteNestApp()
  const providers = new Providers(app.container.getModules(), context)
  const overdue = new AbortController()
  const closeApp = once((plain: Function, signal?: string) => plain(signal))
  let initialising: Promise<unknown> | undefined
  let isClosing = false

  const finishWork = once(async () => {
    // Workers and schedules begin in the init hooks.
    await succeedsBefore(overdue.signal, initialising)
    await providers.finish(overdue.signal)
    await context.quiet()
  })
  // Fastify waits for quiet itself, before its onClose hooks.
  const server = attachServer(app, { ...context, quiet: finishWork }, options)
  const drain = once(async () => {
    await server?.dispose({ signal: overdue.signal, reason: 'close' })
    await finishWork()
    isClosing = true
  })

  // Nest's own handler would close the providers under running work, and then kill the process.
  app.unsubscribeFromProcessSignals()
  intercept(app, 'enableShutdownHooks', function (this: App) {
    return this
  })
  intercept(app, 'init', (init) => (initialising = init().finally(() => providers.adopt())))
  intercept(app, 'close', async (close, signal) => {
    // The application's own signal handler may run just before winddown's.
    await Promise.resolve()
    if (context.stopping.aborted && !overdue.signal.aborted) await drain()
    return closeApp(close, signal)
  })

  return {
    ready: (start) => server?.ready?.(start),
    shed: () => server?.shed?.(),
    quiesce() {
      server?.quiesce?.()
      providers.quiesce()
    },
    async dispose({ signal, reason }) {
      signal.addEventListener('abort', () => overdue.abort(signal.reason))
      await drain()
      await app.close(reason.startsWith('SIG') ? reason : undefined)
    },
    async force(force) {
      overdue.abort()
      await Promise.allSettled([server?.force?.(force), providers.force(force)])
      await app.close()
    },
    busy: () => providers.busy(),
    check: (check) => providers.check(check),
    pending: () =>
      isClosing
        ? 'app.close()'
        : [server?.pending?.(), ...providers.pending()].filter(Boolean).join(', '),
  }
}

/** Drains a NestJS app's requests, jobs and ticks, waits for quiet, and then closes it, once. */
export const nest = defineAdapter<NestAppLike, HttpOptions>({
  name: 'adapters.nest',
  stage: 'server',
  options: { idleGraceMs: aDuration },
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
