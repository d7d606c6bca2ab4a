import { inspect } from 'node:util'
import type { AwilixContainer, ResolveOptions } from 'awilix'
import type { Registry } from './registry.js'
import type { Slot } from './slot.js'
import type { Name } from './types.js'

/** `inspect` looks past a proxy, at its target. */
const TARGET = { [inspect.custom]: () => '[object AwilixContainerCradle]' }

class Traps implements ProxyHandler<object> {
  constructor(
    private readonly registry: Registry,
    private readonly reader: Slot | undefined,
  ) {}

  get(_: object, name: Name): unknown {
    return this.registry.read(name, undefined, this.reader)
  }

  set(_: object, name: Name, value: unknown): boolean {
    return Reflect.set(this.registry.awilix.cradle, name, value)
  }

  ownKeys(): Name[] {
    return Reflect.ownKeys(this.registry.awilix.cradle)
  }

  getOwnPropertyDescriptor(_: object, name: Name): PropertyDescriptor | undefined {
    return Reflect.getOwnPropertyDescriptor(this.registry.awilix.cradle, name)
  }
}

/** awilix's cradle, but each read becomes an edge: from `reader`, or from what is being built. */
export function tracingCradle(registry: Registry, reader?: Slot): object {
  return new Proxy(TARGET, new Traps(registry, reader))
}

/** The container as one awilix resolver sees it: all it reads, now or later, is put down to it. */
export class View {
  readonly options: AwilixContainer['options']
  readonly cradle: object
  readonly resolve: (name: Name, options?: ResolveOptions) => unknown

  constructor(
    readonly registry: Registry,
    reader: Slot,
  ) {
    this.options = registry.container.options
    this.cradle = tracingCradle(registry, reader)
    this.resolve = (name, options) => registry.read(name, options, reader)
  }
}

// The rest is the container's. Making the container the prototype would do, at many times the cost.
Object.setPrototypeOf(
  View.prototype,
  new Proxy({}, { get: (_, key, view: View) => Reflect.get(view.registry.container, key) }),
)
