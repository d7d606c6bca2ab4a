// What an app needs that uses @fastify/awilix.
import type { IncomingMessage } from 'node:http'
import type { AttachContext } from '../../../lifecycle/adapter.js'
import type { Exchange } from '../http/exchange.js'
import { scopesOf, type App, type Internals } from './internals.js'

const SCOPE = Symbol('winddown.diScope')

interface Scope {
  dispose(): PromiseLike<unknown>
}

interface Request {
  readonly raw?: IncomingMessage
  [SCOPE]?: Scope | null
}

/**
 * The plugin disposes a request's scope from `onResponse`, which never runs if the client has left.
 * The scope, and the database connection in it, would stay open for good.
 */
export class RequestScopes {
  readonly #scopes = new WeakMap<IncomingMessage, Scope>()
  readonly #context: AttachContext
  #inUse = false

  constructor({ app, state }: Internals, context: AttachContext) {
    this.#context = context
    if (state.started) this.#watch(app)
    else app.addHook('onReady', async () => this.#watch(app))
  }

  /** Disposes the scope when the handler has ended, or after `limitMs` if it never shows that. */
  release(request: IncomingMessage, exchange: Exchange, limitMs: number): void {
    if (!this.#inUse) return
    const dispose = () => {
      clearTimeout(timer)
      const scope = this.#scopes.get(request)
      this.#scopes.delete(request)
      if (scope) void this.#context.track(scope.dispose(), 'the scope of a request')
    }
    const { writableEnded, destroyed } = exchange.reply
    const timer = setTimeout(dispose, writableEnded || destroyed ? 0 : limitMs).unref()
    exchange.whenEnded(dispose)
  }

  /** A running app takes no more hooks, so this watches the plugin's `request.diScope = …`. */
  #watch(app: App): void {
    const scopes = this.#scopes
    for (const { app: owner, hooks, Request } of scopesOf(app)) {
      if (!Object.hasOwn(owner, 'diContainer')) continue
      // With `disposeOnResponse: false` there is no such hook, and the scope is the application's.
      if (!hooks.onResponse.some((hook) => String(hook).includes('diScope'))) continue
      this.#inUse = true
      Object.defineProperty(Request.prototype, 'diScope', {
        configurable: true,
        get(this: Request) {
          return this[SCOPE] ?? null
        },
        set(this: Request, scope: Scope | null) {
          this[SCOPE] = scope
          if (scope && this.raw) scopes.set(this.raw, scope)
        },
      })
    }
  }
}

/**
 * The plugin disposes the container from `onClose`, which only returns at once in the context of a
 * dispose hook. An earlier hook that calls `done` from a socket's event loses that context.
 */
export function keepContainerInContext(
  app: App,
  inContext: (action: () => unknown) => unknown,
): void {
  const container = app.diContainer
  if (!container) return
  const dispose = () => inContext(() => container.dispose())
  app.diContainer = Object.create(container, { dispose: { value: dispose } })
}
