import type {
  AwilixContainer,
  ContainerOptions as AwilixOptions,
  DisposeOptions as AwilixDisposeOptions,
  Resolver,
} from 'awilix'
import type { Stage } from '../graph/stages.js'
import type { Adapter, DisposeContext, StartContext } from '../lifecycle/adapter.js'
import type { Events, Listener } from '../lifecycle/events.js'
import type { State } from '../lifecycle/lifecycle.js'
import type { ShutdownReport } from '../lifecycle/report.js'
import type { Logger } from '../report/logger.js'

export type Name = string | symbol

export interface ContainerOptions extends AwilixOptions {
  /** The global deadline. Default: 30,000. */
  timeoutMs?: number
  /** The end of the deadline, kept for the levels behind a hung one. Default: a tenth of it. */
  reserveMs?: number
  /** How long to go on serving, while not ready, before the first level. Default: 0. */
  drainDelayMs?: number
  logger?: Logger | false
}

export interface DisposeOptions extends AwilixDisposeOptions {
  /** Handed to each dispose hook, and kept in the report. */
  reason?: string
}

/** Like `Awaited`, but it leaves alone an instance that merely has a `then`, as Fastify's does. */
export type Settled<T> = T extends Promise<infer Value> ? Value : T

export interface Definition<T = unknown, Deps = Record<Name, unknown>, Names = Name> {
  create?(deps: Deps, context: StartContext): T | Promise<T>
  value?: T
  dependsOn?: readonly Names[]
  closesBefore?: readonly Name[]
  start?(instance: T, context: StartContext): unknown
  dispose?(instance: T, context: DisposeContext): unknown
  force?(instance: T): unknown
  adapter?: Adapter<NoInfer<T>>
  stage?: Stage
  timeoutMs?: number
  lifetime?: 'singleton' | 'scoped' | 'transient'
  lazy?: boolean
}

interface Common<Cradle extends object> extends AsyncDisposable {
  resolveAsync<K extends keyof Cradle>(this: void, name: K): Promise<Settled<Cradle[K]>>
  resolveAsync<T>(this: void, name: Name): Promise<T>
  createScope<T extends object = object>(): Scope<Cradle & T>
  dispose(options?: DisposeOptions): Promise<void>
}

export interface Scope<Cradle extends object = {}>
  extends Common<Cradle>, Omit<AwilixContainer<Cradle>, keyof Common<Cradle> | 'register'> {
  register<N extends Name, T, D extends keyof Cradle = never>(
    name: N,
    definition: Definition<T, Pick<Cradle, D>, D> | Resolver<T>,
  ): Scope<Cradle & Record<N, T>>
  register(definitions: object): Scope<Cradle>
}

export interface Container<Cradle extends object = {}> extends Omit<Scope<Cradle>, 'register'> {
  register<N extends Name, T, D extends keyof Cradle = never>(
    name: N,
    definition: Definition<T, Pick<Cradle, D>, D> | Resolver<T>,
  ): Container<Cradle & Record<N, T>>
  register(definitions: object): Container<Cradle>
  readonly state: State
  /** Aborts when teardown begins. */
  readonly stopping: AbortSignal
  /** Set once the container has stopped. */
  readonly report: ShutdownReport | undefined
  /** Readies the declared singletons, or else only those named, and what they need. */
  start(...names: (keyof Cradle)[]): Promise<void>
  /** Forecasts the teardown levels. It builds nothing. */
  plan(): string[][]
  /** Has the teardown wait for work that outlives its request. Returns `promise`. */
  track<P extends PromiseLike<unknown>>(promise: P): P
  /** Returns a function that removes the listener. */
  on<E extends keyof Events>(event: E, listener: Listener<E>): () => void
}
