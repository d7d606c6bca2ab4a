import type { AsyncLocalStorage } from 'node:async_hooks'
import { WinddownError } from '../errors.js'
import type { Plan } from '../graph/order.js'
import { abridge, show } from '../text.js'
import type { Step } from './async.js'
import { Closing } from './closing.js'
import { Cuts } from './cuts.js'
import { Deadline, type Limits } from './deadline.js'
import type { Emitter, Pending } from './events.js'
import type { Member } from './member.js'
import type { Gate } from './quiet/gate.js'
import { type ComponentReport, type ShutdownReport, type WaitReport, withError } from './report.js'
import type { Work } from './work.js'

export interface TeardownOptions {
  readonly plan: () => Plan<Member>
  readonly limits: Limits
  readonly reason: string
  /** A scope has none until it needs it. */
  readonly work?: () => Work | undefined
  readonly events?: Emitter
  /** Only a container waits for quiet. */
  readonly gate?: Gate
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
  /** Moved on by the time for which it was parked. */
  startedAt: number
  /** Its level has waited for it, or is waiting. */
  isAwaited: boolean
  endedAt: number | undefined
  /** Ends its level's wait for it. */
  onParked?: () => void
}

const BACKGROUND = 'background work'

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
  #cuts: Cuts | undefined
  #failure: { readonly error: unknown } | undefined
  /** Set after a crash: when the servers' time is up. */
  #serversUntil: number | undefined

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
    } while (level.length > 0 || this.#isHeld() || this.#running?.size || this.#hasMoreToAwait())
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
        gate: undefined,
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

  /** Lists work that was lost, or may have been. */
  cut(what: string): void {
    ;(this.#cuts ??= new Cuts()).add(what)
  }

  /** Makes the report not ok. The first error counts. */
  fail(error: unknown): void {
    this.#failure ??= { error }
  }

  /** After a crash, the request that threw will never be answered, so servers get less time. */
  hurryServers(): void {
    if (this.#serversUntil !== undefined) return
    this.#serversUntil = this.deadline.elapsedMs + this.#options.limits.timeoutMs / 6
    for (const { closing } of this.#unparked()) this.#hurry(closing)
  }

  /** The source `name` has drained, and waits with the rest of its hook until the gate opens. */
  park(name: string): Promise<void> {
    if (!this.plan.sources.some(({ label }) => label === name)) return Promise.resolve()
    const opened = this.#options.gate!.park(name)
    for (const entry of this.#unfinished()) this.#noteIfParked(entry)
    return opened
  }

  /** The report, were the teardown to end now. */
  report(): ShutdownReport {
    const all = [...this.#components]
    for (const entry of this.#unfinished()) all[entry.index] = this.#outcome(entry)
    const components = all as ComponentReport[]
    const waits = this.#waits.filter((wait) => wait.error || wait.durationMs >= 1)
    const cut = this.#cuts?.list()
    const report = {
      ok:
        !this.#failure &&
        !this.#gaveUpOnWork &&
        components.every(({ status }) => status === 'disposed'),
      reason: this.#options.reason,
      timedOut: this.#gaveUpOnWork || this.#overran,
      durationMs: this.deadline.elapsedMs,
      components,
      ...(waits.length > 0 && { waits }),
      ...(cut && { cut }),
    }
    return this.#failure ? withError(report, this.#failure.error) : report
  }

  pending(): Pending[] {
    const work = this.#isHeld() ? this.#work!.describe() : []
    const background = this.#options.gate?.quiet.waitingFor ?? []
    return [
      ...this.#unparked().map(({ closing }) => closing.pending()),
      ...work.map((name) => ({ name })),
      ...(background.length > 0 ? [{ name: BACKGROUND, detail: list(background) }] : []),
    ]
  }

  get #work(): Work | undefined {
    return this.#options.work?.()
  }

  #step(level: Member[]): Step {
    const { gate } = this.#options
    const due = gate?.holds ? level.filter(({ isSource }) => isSource) : level
    const free = this.#isHeld() ? due.filter((member) => !this.#isHeld(member)) : due
    if (free.length > 0) return this.#closeLevel(free)
    if (this.#isHeld()) return this.#awaitWork(level.find((member) => member.isSource))
    if (gate?.holds) return this.#passGate(gate)
    if (this.#running?.size) return this.#awaitStragglers(this.#unfinished())
    return gate?.hasLastWait ? this.#awaitOutput(gate) : undefined
  }

  #hasMoreToAwait(): boolean {
    const { gate } = this.#options
    return !!gate && (gate.holds || gate.hasLastWait)
  }

  /** Waits for quiet, and then for the rest of the hooks that were parked. */
  async #passGate(gate: Gate): Promise<void> {
    const startedAt = this.deadline.elapsedMs
    const open = (): Member[] => this.plan.levels.flat().filter(({ closing }) => !closing)
    const { seen, left } = await gate.wait(this.deadline, open)
    if (seen.length > 0) {
      const what = list(left.length > 0 ? left : seen)
      this.#waits.push(this.#waited(`${BACKGROUND}: ${what}`, startedAt))
    }
    // It may have tracked more work meanwhile, and that in turn may leave some behind.
    if (this.#isHeld()) return
    for (const what of left) this.cut(`${what}, which outlasted the wait for quiet`)
    if (left.length > 0) gate.quiet.giveUpOnCalls()

    const parked = this.#unfinished().filter((entry) => this.#isParked(entry))
    for (const entry of parked) {
      const spentMs = entry.endedAt! - entry.startedAt
      entry.startedAt = this.deadline.elapsedMs - spentMs
      entry.endedAt = undefined
      entry.closing.resume(this.deadline, spentMs)
    }
    gate.open()
    if (parked.length > 0) await this.#awaitLevel(parked)
  }

  async #awaitOutput(gate: Gate): Promise<void> {
    const startedAt = this.deadline.elapsedMs
    const { seen, left } = await gate.lastWait(this.deadline)
    if (seen.length > 0) this.#waits.push(this.#waited(list(seen), startedAt))
    for (const what of left) this.cut(what)
  }

  #isParked({ closing }: Entry): boolean {
    return this.#options.gate?.isParked(closing.member) ?? false
  }

  #noteIfParked(entry: Entry): void {
    if (!this.#isParked(entry)) return
    entry.closing.pause()
    entry.endedAt ??= this.deadline.elapsedMs
    entry.onParked?.()
  }

  #hurry(closing: Closing): void {
    const { deadline } = this
    if (this.#serversUntil === undefined || closing.member.stage !== 'server') return
    closing.hurry(Math.max(this.#serversUntil - deadline.elapsedMs, deadline.momentMs), deadline)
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
    const { events, gate, hookContext } = this.#options
    const entry: Entry = {
      closing,
      index: this.#components.push(undefined) - 1,
      level: this.#level,
      startedAt: this.deadline.elapsedMs,
      isAwaited: false,
      endedAt: undefined,
    }
    events?.emit('component:disposing', { name: member.label, level: entry.level })
    gate?.admit(closing)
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
    this.#hurry(closing)
    this.#noteIfParked(entry)
  }

  #record(entry: Entry): void {
    const report = this.#outcome(entry)
    if (entry.closing.overran) this.#overran = true
    this.#components[entry.index] = report
    this.#options.events?.emit('component:disposed', report)
  }

  #outcome({ closing, level, startedAt, endedAt }: Entry): ComponentReport {
    const { member, status } = closing
    const durationMs = (endedAt ?? this.deadline.elapsedMs) - startedAt
    const outcome = { name: member.label, level, status, durationMs }
    return status === 'disposed' ? outcome : withError(outcome, closing.error)
  }

  async #awaitLevel(level: Entry[]): Promise<void> {
    const { deadline } = this
    for (const entry of level) entry.isAwaited = true
    const settled = this.#settledOrParked(level)
    const beganInReserve = deadline.beforeReserveMs <= 0
    if (await deadline.forLevel(settled)) return
    const isLast = this.#isLastLevel()
    // The last level may run into the reserve, but leaves half of it for its `force` and the log.
    if (isLast && !beganInReserve && (await deadline.forLevel(settled))) return

    const late = level.filter((entry) => !this.#isParked(entry))
    for (const { closing } of late) if (!isLast || closing.member.canBeForced) closing.overrun()
    const forced = late.filter(({ closing }) => closing.isBeingForced)
    await deadline.forMoment(this.#settledOrParked(forced))
    for (const { closing } of forced) closing.abortForce()
    // A hook that nothing can force, and that holds up no other, may as well have all the time.
    if (isLast && late.some(({ closing }) => !closing.isOver && !closing.overran)) {
      await deadline.untilEnd(this.#settledOrParked(late))
      for (const entry of late) if (!this.#isParked(entry)) entry.closing.overrun()
    }
    for (const entry of late) entry.endedAt ??= deadline.elapsedMs
  }

  #isLastLevel(): boolean {
    return (
      this.#nextLevel().length === 0 && !this.#unfinished().some((entry) => this.#isParked(entry))
    )
  }

  #settledOrParked(entries: Entry[]): Promise<unknown> {
    const ends = entries.map(
      (entry) =>
        new Promise<void>((resolve) => {
          entry.onParked = resolve
          if (this.#isParked(entry)) resolve()
          else entry.closing.watch(resolve)
        }),
    )
    return Promise.allSettled(ends)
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
    await this.wait(what, this.deadline.untilEnd(this.#settledOrParked(stragglers)))
    if (this.#options.gate?.holds) return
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

  #unparked(): Entry[] {
    return this.#unfinished().filter((entry) => !this.#isParked(entry))
  }

  #finish(): void {
    this.#finished = true
    const { gate, onEnd } = this.#options
    for (const call of gate?.quiet.calls() ?? []) this.cut(`${call}, still in flight at the end`)
    gate?.open()
    onEnd?.(this.report())
  }
}

/** The plan for a lone member. */
export function only<T>(member: T): Plan<T> {
  return { levels: [[member]], sources: [], quiescent: [] }
}

function list(items: readonly string[]): string {
  return abridge(items, String).join(', ')
}
