import type { Resolver } from 'awilix'
import type { Component } from '../container/component.js'
import type { StartContext } from '../lifecycle/adapter.js'

/** A component as awilix has it. As with any resolver, calling it builds anew and keeps nothing. */
export function resolverOf(component: Component): Resolver<unknown> {
  const { resolver, definition, lifetime, isConstant } = component
  if (resolver) return resolver
  const { create, value, dependsOn = [] } = definition!
  return {
    lifetime,
    isLeakSafe: isConstant,
    resolve(from) {
      const deps = (): [PropertyKey, unknown][] =>
        dependsOn.map((name) => [name, from.resolve(name)])
      const { signal } = new AbortController()
      const context: StartContext = { signal, stopping: signal, track: (promise) => promise }
      return create ? create(Object.fromEntries(deps()), context) : value
    },
  }
}
