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

/** `loadModules`, after a look at the exports of the ES modules that it is about to register. */
export function adopting(loadModules: awilix.AwilixContainer['loadModules']) {
  return (...[globs, options]: Parameters<typeof loadModules<boolean>>): unknown => {
    if (!options?.esModules) return loadModules(globs, options)
    const adoptions = awilix.listModules(globs, options).map(async ({ path }) => {
      const exported = (await import(pathToFileURL(path).href)) as object
      Object.values(exported).forEach(adopt)
    })
    return Promise.all(adoptions).then(() => loadModules(globs, options))
  }
}
