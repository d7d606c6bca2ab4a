import type { Stage } from '../graph/stages.js'
import type {
  Adapter,
  CheckContext,
  DisposeContext,
  ForceContext,
  RunContext,
  StartContext,
} from '../lifecycle/adapter.js'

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
  start?: HookOf<T, Deps, StartContext>
  /** Default: the adapter's, or else the `Symbol.asyncDispose` or `Symbol.dispose` of what was made. */
  dispose?: HookOf<T, Deps, DisposeContext>
  /** Runs when `dispose` fails or its time is up. */
  force?: (instance: NoInfer<T>, context: ForceContext) => unknown
  /** A ready-made stage and hooks. The definition's own fields win. */
  adapter?: Adapter<NoInfer<T>>
  /** Default: the adapter's, or `worker` with `run`, or else `service`. */
  stage?: Stage
  /** This component's own limit on closing, and on the wait for its start if that is cut short. */
  timeoutMs?: number
  /** Default: `singleton`, or `scoped` if it is registered on a scope. */
  lifetime?: 'singleton' | 'scoped' | 'transient'
  /** Not built by `start()` unless something needs it. */
  lazy?: boolean
  /** After a failed `create` or `start`, closes what was made and tries again. */
  retry?: boolean | Retry
  /** Long-running work, begun when it is ready. With no `create` or `value`, it gets the dependencies. */
  run?: HookOf<Known<T>, Deps, RunContext>
  /** Calls `run` at once, and again this long after each call ends. */
  everyMs?: number
  /** Healthy unless it throws, returns `false` or takes over 2 s. Default: the adapter's. */
  check?: HookOf<Known<T>, Deps, CheckContext> | false
  /** Whether it takes readiness away again when it is unhealthy. */
  critical?: boolean
}

export interface Retry {
  /** How many tries in all. Default: as many as fit in `startTimeoutMs`. */
  attempts?: number
  /** The first delay, which doubles up to ten times itself. Default: 250. */
  delayMs?: number
}

/** A definition with `run` alone has its dependencies for an instance. */
export type Or<T, Deps> = [T] extends [never] ? Deps : T

/** `T` is also `never` until the compiler has read `create`, and any function passes until then. */
type HookOf<T, Deps, Context> =
  | ((instance: NoInfer<Or<T, Deps>>, context: Context) => unknown)
  | ([NoInfer<T>] extends [never] ? Function : never)

/** In a group of definitions, the instance of one with `run` alone is inferred as `unknown`. */
type Known<T> = unknown extends T ? never : T

/** A class with `@Component`. The compiler cannot tell it from any other. */
export type ComponentClass<T = unknown> = new (...args: never[]) => T
