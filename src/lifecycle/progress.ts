import { messageOf } from '../text.js'
import type { Emitter, Pending } from './events.js'
import { type StartEntry, withError } from './report.js'

/** When every address of a host refuses, as `localhost` does, Node throws errors in one with no message. */
export function summaryOf(error: unknown): string {
  const { message, errors } = Object(error) as Partial<AggregateError>
  return !message && Array.isArray(errors) ? errors.map(messageOf).join(', ') : messageOf(error)
}

/** How one component's start is going, from when its needs are ready. It sends that start's events. */
export class Progress {
  status: StartEntry['status'] = 'waiting'
  /** What it is in, or what failed last. */
  hook: 'create' | 'start' | 'ready' = 'create'
  attempts = 1
  /** The last try's error. */
  failure: { readonly error: unknown } | undefined
  readonly #startedAt = performance.now()
  #endedAt: number | undefined

  constructor(
    readonly name: string,
    private readonly events: Emitter,
  ) {
    events.emit('component:starting', { name })
  }

  get spentMs(): number {
    return (this.#endedAt ?? performance.now()) - this.#startedAt
  }

  retry(error: unknown, delayMs: number): void {
    this.failure = { error }
    this.events.emit('component:retrying', {
      name: this.name,
      attempt: this.attempts++,
      delayMs,
      error,
    })
  }

  end(failure?: { error: unknown }): void {
    this.status = failure ? 'failed' : 'started'
    this.failure = failure
    this.#endedAt = performance.now()
    this.events.emit('component:started', { name: this.name, durationMs: this.spentMs, ...failure })
  }

  pending(): Pending {
    const { name, hook, attempts, failure } = this
    const retry = failure ? `, try ${attempts}, after: ${summaryOf(failure.error)}` : ''
    return { name, detail: hook + retry }
  }

  /** Its line in the report of a start-up that began at `since`, unless it had ended by then. */
  reportSince(since: number): StartEntry | undefined {
    const { name, status, attempts, failure } = this
    const from = Math.max(this.#startedAt, since)
    const durationMs = (this.#endedAt ?? performance.now()) - from
    if (durationMs < 0) return undefined
    const entry = { name, status, startMs: from - since, durationMs, attempts }
    return failure ? withError(entry, failure.error) : entry
  }
}
