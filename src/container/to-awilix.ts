import type { AwilixContainer, Resolver } from 'awilix'
import { type Component, OWN_RESOLVE } from './component.js'
import { REGISTRY } from './facade.js'
import type { Registry } from './registry.js'
import type { Root } from './root.js'

/** The resolver that awilix holds for a component. It leads to the slot in the resolving scope. */
export function toAwilix(component: Component): Resolver<unknown> {
  const { resolver, lifetime, home } = component
  const viaSlot = (container: AwilixContainer): unknown => {
    const from = registryOf(container, home.root) ?? home
    return from.slotOf(component).resolve(from)
  }
  if (!resolver) return { lifetime, isLeakSafe: component.isConstant, resolve: viaSlot }

  // Programs vary and wrap what `getRegistration` gives them. What that builds is theirs to close.
  function resolve(this: Resolver<unknown>, container: AwilixContainer): unknown {
    const registered = registryOf(container, home.root)?.lookUp(component.name)
    const isRegistered = this === copy && registered === component
    return isRegistered
      ? viaSlot(container)
      : resolver!.resolve.call(this === copy ? resolver : this, container)
  }
  resolve[OWN_RESOLVE] = resolver.resolve
  const copy = { ...resolver, resolve }
  return resolver.lifetime ? Object.assign(copy, { lifetime }) : copy
}

/** awilix passes its own container or scope. A program that calls a resolver passes ours. */
function registryOf(container: AwilixContainer, root: Root): Registry | undefined {
  if (container === root.awilix) return root
  if (container === root.fetching?.awilix) return root.fetching
  return (container as { [REGISTRY]?: Registry })[REGISTRY]
}
