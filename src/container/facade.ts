import { inspect } from 'node:util'
import type { AwilixContainer, BuildResolverOptions, ResolveOptions, Resolver } from 'awilix'
import { noop } from '../lifecycle/async.js'
import { Closing } from '../lifecycle/closing.js'
import { tracingCradle } from './cradle.js'
import { loadModules, toResolver } from './inline-config.js'
import { readDisposeOptions } from './options.js'
import type { Registry } from './registry.js'
import type { Slot } from './slot.js'
import type { DisposeOptions, Name } from './types.js'

export const REGISTRY = Symbol('winddown.registry')

/**
 * A container or scope as its user holds it. Like awilix's members, these need no `this`.
 *
 * It stands in front of awilix's object and does not extend it, because V8 keeps every awilix
 * scope, and all that it refers to, until a full collection.
 */
export class Facade {
  readonly [REGISTRY]: Registry
  readonly options: AwilixContainer['options']
  readonly cache: AwilixContainer['cache']
  readonly cradle: object
  readonly inspect: AwilixContainer['inspect']
  readonly hasRegistration: AwilixContainer['hasRegistration']
  readonly getRegistration: AwilixContainer['getRegistration']

  constructor(registry: Registry) {
    const { awilix } = registry
    this[REGISTRY] = registry
    this.options = awilix.options
    this.cache = awilix.cache
    this.cradle = tracingCradle(registry)
    this.inspect = awilix.inspect
    this.hasRegistration = awilix.hasRegistration
    this.getRegistration = awilix.getRegistration
  }

  get registrations(): AwilixContainer['registrations'] {
    return this[REGISTRY].awilix.registrations
  }

  readonly register = (first: unknown, second?: unknown): this => {
    this[REGISTRY].register(first, second)
    return this
  }

  readonly resolve = (name: Name, options?: ResolveOptions): unknown =>
    this[REGISTRY].read(name, options)

  readonly resolveAsync = (name: Name): Promise<unknown> => this[REGISTRY].resolveAsync(name)

  readonly createScope = (): AwilixContainer => this[REGISTRY].createScope().container

  readonly build = (
    target: Resolver<unknown>,
    options?: BuildResolverOptions<unknown>,
  ): unknown => {
    const { awilix, container } = this[REGISTRY]
    const resolver = toResolver(target, options)
    return resolver ? resolver.resolve(container) : awilix.build(target)
  }

  readonly loadModules = (...args: Parameters<AwilixContainer['loadModules']>): unknown =>
    loadModules(this[REGISTRY].container, ...args)

  readonly dispose = (options?: DisposeOptions): Promise<void> => {
    const registry = this[REGISTRY]
    try {
      const outcome = registry.dispose(readDisposeOptions(options))
      if (!isInHookOf(registry)) return outcome
      outcome.catch(noop)
      return Promise.resolve()
    } catch (error) {
      return Promise.reject(error)
    }
  }

  readonly [Symbol.asyncDispose] = this.dispose;

  [inspect.custom](depth: number): string {
    return this.inspect(depth)
  }
}

/**
 * A hook cannot wait for a teardown that is waiting for it. This sees only as far as the hook's
 * first `await`: following a scope's hooks beyond that would slow every request's promises.
 */
function isInHookOf(registry: Registry): boolean {
  const owner = (Closing.calling as Slot | undefined)?.owner
  return owner === registry || owner?.root === registry
}
