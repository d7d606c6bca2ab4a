import type { Stage } from '../graph/stages.js'

/** The stage and the hooks for one kind of resource. */
export interface Adapter<T> {
  readonly stage: Stage
  /** Runs as soon as the instance exists. A container always passes `context`. */
  readonly attach: (instance: T, context?: AttachContext) => Attachment
}

/** Has the teardown wait for `promise`, and returns it. The log shows `label`. */
export type Track = <P extends PromiseLike<unknown>>(promise: P, label?: string) => P

export interface AttachContext {
  /** The component's name. */
  readonly name: string
  /** The container's deadline. */
  readonly timeoutMs: number
  /** Aborts when teardown begins. */
  readonly stopping: AbortSignal
  /** Logs something that the operator should know but that fails nothing. */
  warn(message: string, error?: unknown): void
  /** Lists work that was lost, or may have been, in `report.cut` and in the verdict. */
  cut(what: string): void
  /** The resource has died for good. Begins a shutdown that is not ok. */
  fail(error: unknown): void
  readonly track: Track
  /** Call it just before a request or job is handled, and when it ends: it may leave timers. */
  noteWork(): void
  /**
   * For a server or worker whose `dispose` has drained it, and has more to close. Resolves when the
   * others have drained too, tracked work has ended and the process is quiet.
   */
  quiet(): Promise<void>
}

/** An adapter's hooks for one instance. */
export interface Attachment {
  /** Awaited after the component's `start`. */
  ready?(context: StartContext): unknown
  /** `drainDelayMs` has begun: go on serving, but send clients elsewhere. */
  shed?(): void
  /** Teardown has begun: take no new work. Skipped if a later stage needs the instance. */
  quiesce?(): void
  /**
   * For a connection that also consumes: stop consuming, and wait for the handlers. It is called
   * when the workers close, and `dispose` follows in the component's own stage.
   */
  drain?(context: DisposeContext): unknown
  dispose(context: DisposeContext): unknown
  /** Runs when `dispose` fails or its time is up. */
  force?(context: ForceContext): unknown
  /** Whether a query, command or publish is in flight. A subscription or blocking read is not. */
  busy?(): boolean
  /** Healthy unless it throws, returns `false` or takes too long. */
  check?(context: CheckContext): unknown
  /** What `dispose` is waiting for, in a few words for the log: "1 job". */
  pending?(): string | undefined
}

export interface StartContext {
  /** Aborts if start-up is cut short while this hook runs. */
  readonly signal: AbortSignal
  /** Aborts when teardown begins. */
  readonly stopping: AbortSignal
  readonly track: Track
}

export interface DisposeContext {
  /** Aborts when this hook's time is up. */
  readonly signal: AbortSignal
  readonly reason: string
}

export interface ForceContext {
  /** Aborts when the teardown goes on without this hook. */
  readonly signal: AbortSignal
}

export interface RunContext {
  /** Aborts when it is the component's turn to close. */
  readonly signal: AbortSignal
  readonly track: Track
}

export interface CheckContext {
  /** Aborts when the check has taken too long, or teardown begins. */
  readonly signal: AbortSignal
}
