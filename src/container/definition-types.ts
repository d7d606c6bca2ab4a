import type { Stage } from '../graph/stages.js'
import type { Adapter, DisposeContext, ForceContext, StartContext } from '../lifecycle/adapter.js'

export type Name = string | symbol

/** What `create` gets: the instances of its `dependsOn`, by name. */
export type Deps = Record<Name, unknown>

/** Like `Awaited`, but it leaves alone an instance that merely has a `then`, as Fastify's does. */
export type Settled<T> = T extends Promise<infer Value> ? Value : T

/**
 * How to make, start and close one component. `T` is its instance, `Deps` is what `create` takes,
 * and `Injected` and `Others` are the names that `dependsOn` and `closesBefore` may hold.
 */
export interface Definition<
  T = unknown,
  Deps = unknown extends T ? Record<Name, unknown> : {},
  Injected = keyof Deps,
  Others = keyof Deps,
> {
  /** Names that are injected, ready before this component and closed after it. */
  dependsOn?: readonly Injected[]
  /** The same order as `dependsOn`, without injection. */
  closesBefore?: readonly Others[]
  /** Builds the instance, and may be async. Write it above the hooks: they get their type from it. */
  create?: (deps: Deps, context: StartContext) => T | Promise<T>
  /** Instead of `create`: an instance that already exists. */
  value?: T
  /** The component is ready when this settles. */
  start?: (instance: NoInfer<T>, context: StartContext) => unknown
  /** Default: the adapter's, or else the `Symbol.asyncDispose` or `Symbol.dispose` of what was made. */
  dispose?: (instance: NoInfer<T>, context: DisposeContext) => unknown
  /** Runs when `dispose` fails or its time is up. */
  force?: (instance: NoInfer<T>, context: ForceContext) => unknown
  /** A ready-made stage and hooks. The definition's own fields win. */
  adapter?: Adapter<NoInfer<T>>
  /** Default: the adapter's, or else `service`. */
  stage?: Stage
  /** This component's own limit on closing, inside the container's. */
  timeoutMs?: number
  /** Default: `singleton`, or `scoped` if it is registered on a scope. */
  lifetime?: 'singleton' | 'scoped' | 'transient'
  /** Not built by `start()` unless something needs it. */
  lazy?: boolean
}

/** A class with `@Component`. The compiler cannot tell it from any other. */
export type ComponentClass<T = unknown> = new (...args: never[]) => T
