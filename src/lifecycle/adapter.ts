import type { Stage } from '../graph/stages.js'

/** The stage and the hooks for one kind of resource. */
export interface Adapter<T> {
  readonly stage: Stage
  /** Runs as soon as the instance exists. A container always passes `context`. */
  readonly attach: (instance: T, context?: AttachContext) => Attachment
}

export interface AttachContext {
  /** The component's name. */
  readonly name: string
  /** The container's deadline. */
  readonly timeoutMs: number
  /** Aborts when teardown begins. */
  readonly stopping: AbortSignal
  /** Logs something that the operator should know but that fails nothing. */
  warn(message: string): void
}

/** An adapter's hooks for one instance. */
export interface Attachment {
  /** Awaited after the component's `start`. */
  ready?(context: StartContext): unknown
  /** `drainDelayMs` has begun: go on serving, but send clients elsewhere. */
  shed?(): void
  /** Teardown has begun: take no new work. Skipped if a later stage needs the instance. */
  quiesce?(): void
  dispose(context: DisposeContext): unknown
  /** Runs when `dispose` fails or its time is up. */
  force?(): unknown
  /** What `dispose` is waiting for, in a few words for the log: "1 job". */
  pending?(): string | undefined
}

export interface StartContext {
  /** Aborts if start-up is cut short while this hook runs. */
  readonly signal: AbortSignal
  /** Aborts when teardown begins. */
  readonly stopping: AbortSignal
}

export interface DisposeContext {
  /** Aborts when this hook's time is up. */
  readonly signal: AbortSignal
  readonly reason: string
}
