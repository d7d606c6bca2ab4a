import { inspect } from 'node:util'
import type { AwilixContainer, ResolveOptions } from 'awilix'
import { emptyAwilix } from '../container/awilix-rules.js'
import type { Name } from '../container/definition-types.js'
import { resolve } from '../container/resolve.js'
import type { Scope, Slot } from '../container/scope.js'

/** `inspect` looks past a proxy, at its target. */
const TARGET = { [inspect.custom]: () => '[object AwilixContainerCradle]' }

class Traps implements ProxyHandler<object> {
  constructor(
    private readonly scope: Scope,
    private readonly reader: Slot | undefined,
  ) {}

  get(_: object, name: Name): unknown {
    return resolve(this.scope, name, undefined, this.reader)
  }

  set(_: object, name: Name, value: unknown): boolean {
    return Reflect.set(emptyAwilix.cradle, name, value)
  }

  ownKeys(): Name[] {
    return Object.keys(this.scope.facade.registrations)
  }

  getOwnPropertyDescriptor(_: object, name: Name): PropertyDescriptor | undefined {
    return this.scope.lookUp(name) && { enumerable: true, configurable: true }
  }
}

/** An object whose properties resolve. Each read is an edge: from `reader`, or what is being built. */
export function createCradle(scope: Scope, reader?: Slot): object {
  return new Proxy(TARGET, new Traps(scope, reader))
}

/** The container as one awilix resolver sees it: all it reads, now or later, is put down to `reader`. */
class View {
  readonly options: AwilixContainer['options']
  readonly cradle: object
  readonly resolve: (name: Name, options?: ResolveOptions) => unknown

  constructor(
    readonly scope: Scope,
    reader: Slot,
  ) {
    this.options = scope.root.options
    this.cradle = createCradle(scope, reader)
    this.resolve = (name, options) => resolve(scope, name, options, reader)
  }
}

// The rest is the container's. Making the container the prototype would do, at many times the cost.
Object.setPrototypeOf(
  View.prototype,
  new Proxy({}, { get: (_, key, view: View) => Reflect.get(view.scope.facade, key) }),
)

export function viewOf(scope: Scope, reader: Slot | undefined): AwilixContainer {
  return reader ? (new View(scope, reader) as unknown as AwilixContainer) : scope.facade
}
