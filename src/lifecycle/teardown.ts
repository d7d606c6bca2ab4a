import type { AsyncLocalStorage } from 'node:async_hooks'
import { WinddownError } from '../errors.js'
import type { Plan } from '../graph/order.js'
import { abridge, show } from '../text.js'
import { Closing } from './closing.js'
import { Deadline, type Limits } from './deadline.js'
import type { Emitter, Pending } from './events.js'
import type { Member } from './member.js'
import { type ComponentReport, type ShutdownReport, type WaitReport, withError } from './report.js'
import type { Work } from './work.js'

export interface TeardownOptions {
  readonly plan: () => Plan<Member>
  readonly limits: Limits
  readonly reason: string
  /** A scope has none until it needs it. */
  readonly work?: () => Work | undefined
  readonly events?: Emitter
  /** Hooks run inside this, so that a call from one can be told from any other. */
  readonly hookContext?: AsyncLocalStorage<Closing>
}

interface Entry {
  readonly member: Member
  readonly closing: Closing
  readonly level: number
  readonly startedAt: number
  endedAt: number | undefined
  report: ComponentReport | undefined
}

/** Closes a container's or a scope's members level by level, inside one deadline. */
export class Teardown {
  readonly deadline: Deadline
  readonly #options: TeardownOptions
  readonly #entries: Entry[] = []
  /** The entries that did not end at once, until they do. */
  #running: Map<Member, Entry> | undefined
  readonly #waits: WaitReport[] = []
  #plan: Plan<Member> | undefined
  /** How many of the plan's levels have nothing left to close. */
  #passed = 0
  #level = 0
  #gaveUpOnWork = false
  #finished = false

  constructor(options: TeardownOptions) {
    this.#options = options
    this.deadline = new Deadline(options.limits)
  }

  get plan(): Plan<Member> {
    return (this.#plan ??= this.#options.plan())
  }

  /** Calls the first level's hooks before it returns, unless work holds them. Never rejects. */
  async run(): Promise<ShutdownReport> {
    for (;;) {
      const level = this.#nextLevel()
      const free = this.#isHeld() ? level.filter((member) => !this.#isHeld(member)) : level
      if (free.length > 0) {
        const running = free.map((member) => this.#begin(member)).filter(isRunning)
        if (running.length > 0) await this.#awaitLevel(running)
        this.#level++
      } else if (this.#isHeld()) {
        await this.#awaitWork(level.find((member) => member.isSource))
      } else {
        const stragglers = this.#unfinished()
        if (stragglers.length === 0) return this.#finish()
        await this.#awaitStragglers(stragglers)
      }
    }
  }

  /** The graph has changed, so the levels that are left may have too. */
  replan(): void {
    this.#plan = undefined
    this.#passed = 0
  }

  /** Closes an instance whose `create` outlasted the wait for it. Any other has its turn. */
  closeIfLate(member: Member): void {
    if (this.#finished) {
      void new Teardown({ ...this.#options, plan: () => only(member), work: undefined }).run()
    } else if (this.#gaveUpOnWork) {
      this.#begin(member)
    }
  }

  /** Spends time between levels, and says so in the report. */
  async wait(what: string, wait: Promise<unknown>): Promise<void> {
    const startedAt = this.deadline.elapsedMs
    await wait
    const durationMs = this.deadline.elapsedMs - startedAt
    this.#waits.push({ for: what, beforeLevel: this.#level, durationMs })
  }

  pending(): Pending[] {
    const work = this.#isHeld() ? this.#work!.describe() : []
    return [
      ...this.#unfinished().map(({ closing }) => closing.pending()),
      ...work.map((name) => ({ name })),
    ]
  }

  get #work(): Work | undefined {
    return this.#options.work?.()
  }

  /** What is left to close of the first level that has anything left. */
  #nextLevel(): Member[] {
    for (const { levels } = this.plan; this.#passed < levels.length; this.#passed++) {
      const left = levels[this.#passed]!.filter(
        (member) => !member.closing || !(member.closing.isOver || this.#running?.has(member)),
      )
      if (left.length > 0) return left
    }
    return []
  }

  #begin(member: Member): Entry {
    const { events, hookContext, reason } = this.#options
    const begunElsewhere = member.closing !== undefined
    const closing = (member.closing ??= new Closing(member, reason))
    const entry: Entry = {
      member,
      closing,
      level: this.#level,
      startedAt: this.deadline.elapsedMs,
      endedAt: undefined,
      report: undefined,
    }
    this.#entries.push(entry)
    if (events) {
      closing.onOverdue = (pending) => events.emit('component:overdue', pending)
      events.emit('component:disposing', { name: member.label, level: entry.level })
    }
    if (!begunElsewhere) {
      if (hookContext) hookContext.run(closing, () => closing.begin(this.deadline))
      else closing.begin(this.deadline)
    }
    if (closing.isOver) {
      this.#record(entry)
    } else {
      ;(this.#running ??= new Map()).set(member, entry)
      closing.watch(() => this.#record(entry))
    }
    return entry
  }

  #record(entry: Entry): void {
    const { member, closing, level, startedAt } = entry
    this.#running?.delete(member)
    const durationMs = (entry.endedAt ??= this.deadline.elapsedMs) - startedAt
    const report = { name: member.label, level, status: closing.status, durationMs }
    entry.report = closing.status === 'disposed' ? report : withError(report, closing.error)
    this.#options.events?.emit('component:disposed', entry.report)
  }

  async #awaitLevel(level: Entry[]): Promise<void> {
    const { deadline } = this
    const settled = allSettled(level)
    if (await deadline.forLevel(settled)) return
    const isLast = this.#nextLevel().length === 0
    if (isLast && (await deadline.untilEnd(settled))) return

    for (const { closing } of level) closing.overrun()
    await deadline.forMoment(allSettled(level.filter(({ closing }) => closing.isBeingForced)))
    for (const entry of level) entry.endedAt ??= deadline.elapsedMs
  }

  async #awaitWork(member: Member | undefined): Promise<void> {
    const work = this.#work!
    const released = this.deadline.untilReserve(work.released(member))
    await this.wait(list(work.describe()), released)
    if (await released) return

    this.#gaveUpOnWork = true
    const what = list(work.describe())
    const error = new WinddownError('TIMED_OUT', `Gave up waiting for ${what}.`)
    this.#waits.push(withError({ ...this.#waits.pop()!, for: what }, error))
    this.#options.events?.emit('warning', { message: error.message })
  }

  /** Hooks that held up no level get the rest of the deadline. */
  async #awaitStragglers(stragglers: Entry[]): Promise<void> {
    const what = list(stragglers.map(({ member }) => `dispose of ${show(member.label)}`))
    await this.wait(what, this.deadline.untilEnd(allSettled(stragglers)))
    for (const { closing } of stragglers) {
      closing.overrun()
      closing.end()
    }
  }

  #isHeld(member?: Member): boolean {
    return !this.#gaveUpOnWork && (this.#work?.holds(member) ?? false)
  }

  #unfinished(): Entry[] {
    return this.#running ? [...this.#running.values()] : []
  }

  #finish(): ShutdownReport {
    this.#finished = true
    const entries = this.#entries
    const components = entries.map((entry) => entry.report!)
    const waits = this.#waits.filter((wait) => wait.error || wait.durationMs >= 1)
    return {
      ok: !this.#gaveUpOnWork && components.every(({ status }) => status === 'disposed'),
      reason: this.#options.reason,
      timedOut: this.#gaveUpOnWork || entries.some(({ closing }) => closing.overran),
      durationMs: this.deadline.elapsedMs,
      components,
      ...(waits.length > 0 && { waits }),
    }
  }
}

/** The plan for a lone member. */
export function only<T>(member: T): Plan<T> {
  return { levels: [[member]], sources: [], quiescent: [] }
}

function isRunning({ closing }: Entry): boolean {
  return !closing.isOver
}

function allSettled(entries: Entry[]): Promise<unknown> {
  return Promise.allSettled(
    entries.map(({ closing }) => new Promise<void>((resolve) => closing.watch(resolve))),
  )
}

function list(items: string[]): string {
  return abridge(items, String).join(', ')
}
