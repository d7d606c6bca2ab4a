import type { AsyncLocalStorage } from 'node:async_hooks'
import { WinddownError } from '../errors.js'
import type { Plan } from '../graph/order.js'
import { abridge, show } from '../text.js'
import type { Step } from './async.js'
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
  /**
   * Called in the same step that finds nothing left, so that nothing is built in between. `run`
   * rejects only with what this throws.
   */
  readonly onEnd?: (report: ShutdownReport) => void
}

interface Entry {
  readonly closing: Closing
  /** Its place in the report. */
  readonly index: number
  readonly level: number
  readonly startedAt: number
  /** Its level has waited for it, or is waiting. */
  isAwaited: boolean
  endedAt: number | undefined
}

/** Closes a container's or a scope's members level by level, inside one deadline. */
export class Teardown {
  readonly deadline: Deadline
  readonly #options: TeardownOptions
  /** In the order in which they began. One that is still running has a gap. */
  readonly #components: (ComponentReport | undefined)[] = []
  /** The entries that did not end at once, until they do. */
  #running: Map<Member, Entry> | undefined
  readonly #waits: WaitReport[] = []
  #plan: Plan<Member> | undefined
  /** How many of the plan's levels have nothing left to close. */
  #passed = 0
  #level = 0
  #gaveUpOnWork = false
  #overran = false
  #finished = false

  constructor(options: TeardownOptions) {
    this.#options = options
    this.deadline = new Deadline(options.limits)
  }

  get plan(): Plan<Member> {
    return (this.#plan ??= this.#options.plan())
  }

  /** Calls the first level's hooks before it returns, unless work holds them. */
  async run(): Promise<void> {
    let level = this.#nextLevel()
    do {
      // Even if no hook waits: what one has queued as a microtask may need the next level.
      await this.#step(level)
      level = this.#nextLevel()
    } while (level.length > 0 || this.#isHeld() || this.#running?.size)
    this.#finish()
  }

  /** The graph has changed, so the levels that are left may have too. */
  replan(): void {
    this.#plan = undefined
    this.#passed = 0
  }

  /** Closes an instance whose `create` outlasted the wait for it. Any other has its turn. */
  closeIfLate(member: Member): void {
    if (this.#finished) {
      void new Teardown({
        ...this.#options,
        plan: () => only(member),
        work: undefined,
        onEnd: undefined,
      }).run()
    } else if (this.#gaveUpOnWork) {
      member.closing = new Closing(member, this.#options.reason)
      this.#begin(member.closing)
      if (member.closing.isOver) member.release()
    }
  }

  /** Spends time between levels, and says so in the report. */
  async wait(what: string, wait: Promise<unknown>): Promise<void> {
    const startedAt = this.deadline.elapsedMs
    await wait
    this.#waits.push(this.#waited(what, startedAt))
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

  #step(level: Member[]): Step {
    const free = this.#isHeld() ? level.filter((member) => !this.#isHeld(member)) : level
    if (free.length > 0) return this.#closeLevel(free)
    if (this.#isHeld()) return this.#awaitWork(level.find((member) => member.isSource))
    return this.#running?.size ? this.#awaitStragglers(this.#unfinished()) : undefined
  }

  /** What has yet to be waited for, of the first level that has anything such. */
  #nextLevel(): Member[] {
    for (const { levels } = this.plan; this.#passed < levels.length; this.#passed++) {
      const left = levels[this.#passed]!.filter(
        (member) => !member.closing?.isOver && !this.#running?.get(member)?.isAwaited,
      )
      if (left.length > 0) return left
    }
    return []
  }

  #closeLevel(members: Member[]): Step {
    // The whole level counts as closing before any hook can build something on top of it.
    const closings = members.map(
      (member) => (member.closing ??= new Closing(member, this.#options.reason)),
    )
    for (const closing of closings) this.#begin(closing)
    this.#level++
    // Only now, so that hooks which are called together can still resolve one another.
    for (const { isOver, member } of closings) if (isOver) member.release()
    const running = this.#running
    if (!running?.size) return undefined
    return this.#awaitLevel(members.flatMap((member) => running.get(member) ?? []))
  }

  #begin(closing: Closing): void {
    const { member } = closing
    // An instance that came late was closed on arrival, ahead of its level.
    if (this.#running?.has(member)) return
    const { events, hookContext } = this.#options
    const entry: Entry = {
      closing,
      index: this.#components.push(undefined) - 1,
      level: this.#level,
      startedAt: this.deadline.elapsedMs,
      isAwaited: false,
      endedAt: undefined,
    }
    events?.emit('component:disposing', { name: member.label, level: entry.level })
    if (hookContext) hookContext.run(closing, () => closing.begin(this.deadline))
    else closing.begin(this.deadline)
    if (closing.isOver) return this.#record(entry)

    ;(this.#running ??= new Map()).set(member, entry)
    if (events) closing.onOverdue = (pending) => events.emit('component:overdue', pending)
    closing.watch(() => {
      member.release()
      this.#running!.delete(member)
      this.#record(entry)
    })
  }

  #record({ closing, index, level, startedAt, endedAt = this.deadline.elapsedMs }: Entry): void {
    const { member, status } = closing
    const outcome = { name: member.label, level, status, durationMs: endedAt - startedAt }
    const report = status === 'disposed' ? outcome : withError(outcome, closing.error)
    if (closing.overran) this.#overran = true
    this.#components[index] = report
    this.#options.events?.emit('component:disposed', report)
  }

  async #awaitLevel(level: Entry[]): Promise<void> {
    const { deadline } = this
    for (const entry of level) entry.isAwaited = true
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
    const [what, startedAt] = [list(work.describe()), this.deadline.elapsedMs]
    if (await this.deadline.untilReserve(work.released(member))) {
      this.#waits.push(this.#waited(what, startedAt))
      return
    }
    this.#gaveUpOnWork = true
    const left = list(work.describe())
    const error = new WinddownError('TIMED_OUT', `Gave up waiting for ${left}.`)
    this.#waits.push(withError(this.#waited(left, startedAt), error))
    this.#options.events?.emit('warning', { message: error.message })
  }

  /** Hooks that held up no level get the rest of the deadline. */
  async #awaitStragglers(stragglers: Entry[]): Promise<void> {
    const what = list(stragglers.map(({ closing }) => `dispose of ${show(closing.member.label)}`))
    await this.wait(what, this.deadline.untilEnd(allSettled(stragglers)))
    for (const { closing } of stragglers) {
      closing.overrun()
      closing.end()
    }
  }

  #waited(what: string, since: number): WaitReport {
    return { for: what, beforeLevel: this.#level, durationMs: this.deadline.elapsedMs - since }
  }

  #isHeld(member?: Member): boolean {
    return !this.#gaveUpOnWork && (this.#work?.holds(member) ?? false)
  }

  #unfinished(): Entry[] {
    return this.#running ? [...this.#running.values()] : []
  }

  #finish(): void {
    this.#finished = true
    const components = this.#components as ComponentReport[]
    const waits = this.#waits.filter((wait) => wait.error || wait.durationMs >= 1)
    this.#options.onEnd?.({
      ok: !this.#gaveUpOnWork && components.every(({ status }) => status === 'disposed'),
      reason: this.#options.reason,
      timedOut: this.#gaveUpOnWork || this.#overran,
      durationMs: this.deadline.elapsedMs,
      components,
      ...(waits.length > 0 && { waits }),
    })
  }
}

/** The plan for a lone member. */
export function only<T>(member: T): Plan<T> {
  return { levels: [[member]], sources: [], quiescent: [] }
}

function allSettled(entries: Entry[]): Promise<unknown> {
  return Promise.allSettled(
    entries.map(({ closing }) => new Promise<void>((resolve) => closing.watch(resolve))),
  )
}

function list(items: string[]): string {
  return abridge(items, String).join(', ')
}
