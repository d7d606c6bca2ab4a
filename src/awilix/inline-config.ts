import { pathToFileURL } from 'node:url'
import * as awilix from 'awilix'

// awilix's ES module build has a `RESOLVER` symbol of its own, and winddown runs on the CommonJS
// build. Left alone, a class that took the symbol from the former would silently lose its lifetime.

/** Gives a class or function's inline configuration under the symbol that is looked for. */
function adopt<T>(target: T): T {
  for (let each: unknown = target; typeof each === 'function'; each = Object.getPrototypeOf(each)) {
    const key = Object.getOwnPropertySymbols(each).find(
      ({ description }) => description === awilix.RESOLVER.description,
    )
    if (key && !Object.hasOwn(each, awilix.RESOLVER)) {
      Reflect.defineProperty(each, awilix.RESOLVER, {
        get(this: object) {
          return Reflect.get(this, key) as unknown
        },
      })
    }
  }
  return target
}

/** awilix's `asClass`. */
export const asClass: typeof awilix.asClass = (Type, options) =>
  awilix.asClass(adopt(Type), options)

/** awilix's `asFunction`. */
export const asFunction: typeof awilix.asFunction = (factory, options) =>
  awilix.asFunction(adopt(factory), options)

/** What `container.build` builds, or nothing if it is neither a resolver nor a function. */
export function toResolver(
  target: unknown,
  options: awilix.BuildResolverOptions<unknown> | undefined,
): awilix.Resolver<unknown> | undefined {
  if ((target as awilix.Resolver<unknown> | undefined)?.resolve) {
    return target as awilix.Resolver<unknown>
  }
  if (typeof target !== 'function') return undefined
  return awilix.isClass(target)
    ? asClass(target as awilix.Constructor<unknown>, options)
    : asFunction(target as () => unknown, options)
}

/** awilix's `loadModules`, registering on `container`. */
export function loadModules(
  container: awilix.AwilixContainer,
  ...[globs, options]: Parameters<awilix.AwilixContainer['loadModules']>
): unknown {
  const loader = awilix.createContainer(container.options)
  loader.register = container.register
  if (!options?.esModules) {
    void loader.loadModules(globs, options)
    return container
  }
  const adoptions = awilix.listModules(globs, options).map(async ({ path }) => {
    const exported = (await import(pathToFileURL(path).href)) as object
    Object.values(exported).forEach(adopt)
  })
  return Promise.all(adoptions)
    .then(() => loader.loadModules(globs, options))
    .then(() => container)
}
