import { inspect } from 'node:util'
import { abridge, show } from '../text.js'

export type Status = 'disposed' | 'failed' | 'forced' | 'timed-out'

export interface ComponentReport {
  readonly name: string
  readonly level: number
  readonly status: Status
  /** How long its level waited for it. */
  readonly durationMs: number
  readonly error?: unknown
}

/** Time that the teardown spent between levels. */
export interface WaitReport {
  /** "drain delay", "2 tracked promises", "create of 'db'", "dispose of 'server'". */
  readonly for: string
  readonly beforeLevel: number
  readonly durationMs: number
  /** Set if the teardown gave up and went on without it. */
  readonly error?: unknown
}

export interface ShutdownReport {
  readonly ok: boolean
  readonly reason: string
  readonly timedOut: boolean
  readonly durationMs: number
  readonly components: readonly ComponentReport[]
  /** Left out if there were none. */
  readonly waits?: readonly WaitReport[]
  /** Work that was lost, or may have been. It leaves `ok` alone. Left out if there was none. */
  readonly cut?: readonly string[]
  /** What `fail` was called with. The report is then not ok. */
  readonly error?: unknown
}

/** One component in a start-up, from when its needs were ready. */
export interface StartEntry {
  readonly name: string
  /** `waiting` if the start-up ended first. */
  readonly status: 'started' | 'failed' | 'waiting'
  /** How long into the start-up it began. */
  readonly startMs: number
  readonly durationMs: number
  readonly attempts: number
  /** That of its last try, unless it started. */
  readonly error?: unknown
}

export interface StartReport {
  readonly ok: boolean
  readonly durationMs: number
  readonly components: readonly StartEntry[]
  /** What `start()` rejects with. */
  readonly error?: unknown
}

export interface ComponentHealth {
  readonly name: string
  readonly ok: boolean
  readonly durationMs: number
  readonly error?: unknown
}

/** What `dispose()` rejects with, after it has tried everything. */
export class ShutdownError extends AggregateError {
  override readonly name = 'ShutdownError'
  readonly code = 'SHUTDOWN_FAILED'

  constructor(readonly report: ShutdownReport) {
    const components = report.components.filter(({ status }) => status !== 'disposed')
    const waits = report.waits?.filter(({ error }) => error) ?? []
    const causes = 'error' in report ? [report] : []
    const culprits = [
      ...causes.map(({ error }) => `it failed with ${show(Object(error).message ?? error)}`),
      ...abridge(components, ({ name, status }) => `${show(name)} ${status}`),
      ...waits.map((wait) => `gave up on ${wait.for}`),
    ]
    super(
      [...causes, ...components, ...waits].map(({ error }) => error),
      `The shutdown was not clean: ${culprits.join(', ')}.`,
    )
  }
}

/** Lets a report entry through `JSON.stringify`, which drops an error's stack or throws on it. */
export function withError<T extends object>(entry: T, error: unknown): T & { error: unknown } {
  const toJSON = (): object => ({ ...entry, error: errorToJson(error) })
  return Object.defineProperty({ ...entry, error }, 'toJSON', { value: toJSON })
}

function errorToJson(error: unknown, depth = 0): object {
  const { name, message, code, stack, cause } = Object(error) as Record<string, unknown>
  if (typeof message !== 'string') return { message: inspect(error) }
  return {
    name: String(name),
    message,
    code: typeof code === 'string' || typeof code === 'number' ? code : undefined,
    stack: typeof stack === 'string' ? stack : undefined,
    cause: cause === undefined || depth === 8 ? undefined : errorToJson(cause, depth + 1),
  }
}
