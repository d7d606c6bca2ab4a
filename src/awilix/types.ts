/// <reference lib="es2022" preserve="true" />
/// <reference lib="esnext.disposable" preserve="true" />
import type { AwilixContainer, InferCradleFromResolvers, Resolver } from 'awilix'
import type { DisposeOptions } from '../container/options.js'
import type { Events, Listener } from '../lifecycle/events.js'
import type { HealthReport } from '../lifecycle/health.js'
import type { State } from '../lifecycle/lifecycle.js'
import type { ShutdownReport, StartReport } from '../lifecycle/report.js'
import type { ComponentClass, Definition, Name, Settled } from '../container/definition-types.js'
import type { Added, Definitions, DepsOf, Expected, NamedDefinition, With } from './inference.js'

/** `register` returns what it was called on, with a wider cradle. */
interface Kinds<Cradle extends object> {
  container: Container<Cradle>
  scope: Scope<Cradle>
}

interface Common<Cradle extends object, Kind extends keyof Kinds<Cradle>>
  extends AwilixContainer<Cradle>, AsyncDisposable {
  /** Registers a definition, a class with `@Component` or an awilix resolver under `name`. */
  // One signature, as a mistake in a call to overloads is reported against each of them.
  register<
    N extends Name,
    Resolved = never,
    Made extends Expected<Cradle, N> | Promise<Expected<Cradle, N>> = never,
    Value extends Expected<Cradle, N> = never,
    Injected extends keyof Cradle = never,
    // Never inferred. As a parameter, it is left out when two containers are compared.
    Wanted = Expected<Cradle, N>,
  >(
    name: N,
    definition:
      | NamedDefinition<Made, Value, DepsOf<Cradle, Injected>, Injected, keyof Cradle, Wanted>
      | ComponentClass<Value>
      | Resolver<Resolved>,
  ): Kinds<
    [Resolved] extends [never]
      ? With<Cradle, N, Settled<Made> | Value>
      : Cradle & Record<N, Resolved>
  >[Kind]
  /** Registers a class under the name in its `@Component`. */
  register(component: ComponentClass): this
  /** Registers awilix resolvers under their keys. */
  register<Group extends Record<string, Resolver<any>>>(
    resolvers: Group,
  ): Kinds<Cradle & InferCradleFromResolvers<Group>>[Kind]
  // With four overloads, TypeScript 5 reports a mistake against the last alone, where it was made.
  register(resolvers: Record<Name, Resolver<unknown>>): this
  /** Registers definitions, classes and resolvers under their keys. */
  register<Group, Early, Lists, Known = Cradle>(
    definitions: Definitions<Known, Group, Early, Lists>,
  ): Kinds<Cradle & Added<Known, Group>>[Kind]

  /** Builds and starts a component and what it needs, if that is still to do. */
  resolveAsync<K extends keyof Cradle>(this: void, name: K): Promise<Settled<Cradle[K]>>
  resolveAsync<T>(this: void, name: Name): Promise<T>
  /** `T` types the names that will be registered on the scope. */
  createScope<T extends object = object>(): Scope<Cradle & T>
  /** Closes everything in order. If that was not clean, it then rejects with a `ShutdownError`. */
  dispose(options?: DisposeOptions): Promise<void>
}

/** What one request or job owns. `Cradle` maps each name to the type of its instance. */
export interface Scope<out Cradle extends object = {}> extends Common<Cradle, 'scope'> {}

/** An awilix container with a lifecycle. `Cradle` maps each name to the type of its instance. */
export interface Container<out Cradle extends object = {}> extends Common<Cradle, 'container'> {
  readonly state: State
  /** Aborts when teardown begins. */
  readonly stopping: AbortSignal
  /** Set once the container has stopped. */
  readonly report: ShutdownReport | undefined
  /** Set once a `start()` has ended, for better or worse. */
  readonly startReport: StartReport | undefined
  /** Runs the components' checks, unless they ran within the last second. */
  health(this: void): Promise<HealthReport>
  /** Begins a shutdown that is not ok, and that names `error` as its cause. */
  fail(this: void, error: unknown): void
  /** Changes some fields of a definition that is not built yet, and keeps the others. */
  override<N extends keyof Cradle, Injected extends keyof Cradle = keyof Cradle, Known = Cradle>(
    this: void,
    name: N,
    fields: NoInfer<
      Definition<Settled<Known[N & keyof Known]>, DepsOf<Known, Injected>, Injected, keyof Known>
    >,
  ): this
  /** Readies the declared singletons, or else only those named, and what they need. */
  start(...names: (keyof Cradle)[]): Promise<void>
  /** Forecasts the teardown levels. It builds nothing. */
  plan(): string[][]
  /** Has the teardown wait for work that outlives its request. Returns `promise`. */
  track<P extends PromiseLike<unknown>>(this: void, promise: P, label?: string): P
  /** Returns a function that removes the listener. */
  on<E extends keyof Events>(event: E, listener: Listener<E>): () => void
}
