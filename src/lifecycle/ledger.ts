import type { Closing } from './closing.js'
import { Cuts } from './cuts.js'
import type { Deadline } from './deadline.js'
import type { Member } from './member.js'
import { type ComponentReport, type ShutdownReport, type WaitReport, withError } from './report.js'

/** One close, as one teardown saw it. */
export interface Entry {
  readonly closing: Closing<Member>
  readonly level: number
  /** How long a scope had been closing it when the container came to it. */
  readonly earlierMs: number
  /** How long its level waited, if that went on without it. */
  waitedMs: number | undefined
}

/** What has happened in one teardown, and the report of it. */
export class Ledger {
  readonly entries: Entry[] = []
  /** The number of the level that is next. */
  level = 0
  #waits: WaitReport[] | undefined
  #cuts: Cuts | undefined
  #failure: { readonly error: unknown } | undefined

  constructor(
    private readonly reason: string,
    private readonly deadline: Deadline,
  ) {}

  get ok(): boolean {
    const isDisposed = ({ closing }: Entry): boolean => closing.status === 'disposed'
    return !this.#failure && !this.gaveUp && this.entries.every(isDisposed)
  }

  /** Whether the teardown has given up on work that was under way. */
  get gaveUp(): boolean {
    return this.#waits?.some(({ error }) => error) ?? false
  }

  add(closing: Closing<Member>): Entry {
    const entry = { closing, level: this.level, earlierMs: closing.spentMs, waitedMs: undefined }
    this.entries.push(entry)
    return entry
  }

  unfinished(): Entry[] {
    return this.entries.filter(({ closing }) => !closing.isOver)
  }

  /** Notes time that was spent between levels, from `sinceMs` into the teardown until now. */
  waited(what: string, sinceMs: number, error?: Error): void {
    const wait = {
      for: what,
      beforeLevel: this.level,
      durationMs: this.deadline.elapsedMs - sinceMs,
    }
    if (error || wait.durationMs >= 1)
      (this.#waits ??= []).push(error ? withError(wait, error) : wait)
  }

  /** Lists work that was lost, or may have been. */
  cut(what: string): void {
    ;(this.#cuts ??= new Cuts()).add(what)
  }

  /** Makes the report not ok. The first error counts. */
  fail(error: unknown): void {
    this.#failure ??= { error }
  }

  /** The report, were the teardown to end now. */
  report(): ShutdownReport {
    const report = {
      ok: this.ok,
      reason: this.reason,
      timedOut: this.gaveUp || this.entries.some(({ closing }) => closing.overran),
      durationMs: this.deadline.elapsedMs,
      components: this.entries.map(reportOf),
      ...(this.#waits && { waits: [...this.#waits] }),
      ...(this.#cuts && { cut: this.#cuts.list() }),
    }
    return this.#failure ? withError(report, this.#failure.error) : report
  }
}

export function reportOf({ closing, level, earlierMs, waitedMs }: Entry): ComponentReport {
  const { member, status } = closing
  const durationMs = (waitedMs ?? closing.spentMs) - earlierMs
  const outcome = { name: member.label, level, status, durationMs }
  return status === 'disposed' ? outcome : withError(outcome, closing.error)
}
