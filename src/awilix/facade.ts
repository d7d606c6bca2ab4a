import { inspect } from 'node:util'
import type { AwilixContainer, BuildResolverOptions, ResolveOptions, Resolver } from 'awilix'
import { emptyAwilix } from '../container/awilix-rules.js'
import { readComponents } from '../container/component.js'
import type { Name } from '../container/definition-types.js'
import { dispose } from '../container/dispose.js'
import { type DisposeOptions, readDisposeOptions } from '../container/options.js'
import { register } from '../container/register.js'
import { resolveAsync } from '../container/resolve-async.js'
import { resolve } from '../container/resolve.js'
import { Scope } from '../container/scope.js'
import { Cache } from './cache.js'
import { createCradle } from './cradle.js'
import { loadModules, toResolver } from './inline-config.js'
import { resolverOf } from './registrations.js'

export const SCOPE = Symbol('winddown.scope')

/** A container or scope as its user holds it. Like awilix's members, these need no `this`. */
export class Facade {
  readonly [SCOPE]: Scope
  readonly options: AwilixContainer['options']
  #cradle: object | undefined
  #cache: Cache | undefined

  constructor(scope: Scope) {
    this[SCOPE] = scope
    this.options = scope.root.options
    scope.facade = this as unknown as AwilixContainer
  }

  get cradle(): object {
    return (this.#cradle ??= createCradle(this[SCOPE]))
  }

  get cache(): Cache {
    return (this.#cache ??= new Cache(this[SCOPE]))
  }

  get registrations(): Record<Name, Resolver<unknown>> {
    const components = this[SCOPE].registrations().map(({ component }) => component)
    return Object.fromEntries(components.map((it) => [it.name, resolverOf(it)]))
  }

  readonly register = (first: unknown, second?: unknown): this => {
    const scope = this[SCOPE]
    register(scope, readComponents(first, second, scope.parent !== undefined))
    return this
  }

  readonly resolve = (name: Name, options?: ResolveOptions): unknown =>
    resolve(this[SCOPE], name, options)

  readonly resolveAsync = (name: Name): Promise<unknown> => resolveAsync(this[SCOPE], name)

  readonly createScope = (): Facade => new Facade(new Scope(this[SCOPE].root, this[SCOPE]))

  readonly dispose = (options?: DisposeOptions): Promise<void> => {
    try {
      return dispose(this[SCOPE], readDisposeOptions(options))
    } catch (error) {
      return Promise.reject(error)
    }
  }

  readonly [Symbol.asyncDispose] = this.dispose

  readonly hasRegistration = (name: Name): boolean => this[SCOPE].lookUp(name) !== undefined

  readonly getRegistration = (name: Name): Resolver<unknown> | null => {
    const registration = this[SCOPE].lookUp(name)
    return registration ? resolverOf(registration.component) : null
  }

  readonly build = (
    target: Resolver<unknown>,
    options?: BuildResolverOptions<unknown>,
  ): unknown => {
    const resolver = toResolver(target, options)
    return resolver ? resolver.resolve(this[SCOPE].facade) : emptyAwilix.build(target)
  }

  readonly loadModules = (...args: Parameters<AwilixContainer['loadModules']>): unknown =>
    loadModules(this[SCOPE].facade, ...args)

  readonly inspect = (): string => {
    const registrations = `registrations: ${Object.keys(this.registrations).length}`
    return `[AwilixContainer (${this[SCOPE].parent ? 'scoped, ' : ''}${registrations})]`
  };

  [inspect.custom](): string {
    return this.inspect()
  }
}
