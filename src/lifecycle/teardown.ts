import { WinddownError } from '../errors.js'
import type { Plan } from '../graph/order.js'
import { list, show } from '../text.js'
import type { Step } from './async.js'
import { Closing } from './closing.js'
import { Deadline, type Limits, type Wait } from './deadline.js'
import { type Entry, Ledger } from './ledger.js'
import type { Member } from './member.js'
import type { Work } from './work.js'

/** What is being closed: a container, a scope, or one instance. */
export interface Subject {
  /** Its levels, as its graph is now. */
  plan(): Plan<Member>
  /** Work under way, for which everything but the sources waits. */
  work(): Work | undefined
  /** Called in the step that finds nothing left, so that nothing is built in between. */
  end(ledger: Ledger): void
}

/** Closes its subject's members level by level, inside one deadline. */
export class Teardown {
  readonly deadline: Deadline
  readonly ledger: Ledger
  #plan: Plan<Member> | undefined
  /** How many of the plan's levels have had their turn. */
  #passed = 0
  /** Those that are still closing, although their level is over. */
  #passedOver: Set<Closing> | undefined
  /** Those that were built too late for the wait, and were closed on arrival. */
  #late: Map<Closing, Entry> | undefined
  /** At the reserve, it stops waiting for any work. */
  #waitsForWork = true
  #hasEnded = false

  constructor(
    private readonly subject: Subject,
    protected readonly limits: Limits,
    private readonly reason: string,
  ) {
    this.deadline = new Deadline(limits)
    this.ledger = new Ledger(reason, this.deadline)
  }

  get plan(): Plan<Member> {
    return (this.#plan ??= this.subject.plan())
  }

  /** Calls the first level's hooks before it returns. Rejects only with what `end` throws. */
  async run(): Promise<void> {
    let level = this.#nextLevel()
    do {
      // Even if no hook waits: what one has queued as a microtask may need the next level.
      await this.step(level)
      level = this.#nextLevel()
    } while (level.length > 0 || this.hasMoreToAwait())
    this.#hasEnded = true
    this.subject.end(this.ledger)
  }

  /** The graph has changed, so the levels that are left may have too. */
  replan(): void {
    this.#plan = undefined
    this.#passed = 0
  }

  /** Closes an instance whose `create` outlasted the wait for it. Any other has its turn. */
  closeIfLate(member: Member): void {
    if (this.#hasEnded)
      void closeAlone(member, this.limits, this.reason).then(([it]) => this.onClosed(it!))
    else if (!this.#waitsForWork) {
      for (const entry of this.#begin([member]))
        (this.#late ??= new Map()).set(entry.closing, entry)
    }
  }

  /** Puts on record that it goes on without `what`, which makes the report not ok. */
  giveUpOn(what: string, sinceMs = this.deadline.elapsedMs): Error {
    const error = new WinddownError('TIMED_OUT', `Gave up waiting for ${what}.`)
    this.ledger.waited(what, sinceMs, error)
    return error
  }

  /** Closes what may close of `level`, or else waits for whatever is in its way. */
  protected step(level: readonly Member[]): Step {
    const free = this.isHeld() ? level.filter((member) => !this.isHeld(member)) : level
    if (free.length > 0) return this.#closeLevel(free)
    if (this.isHeld()) return this.#awaitWork(level.find(({ isSource }) => isSource))
    return this.hasMoreToAwait() ? this.#awaitStragglers() : undefined
  }

  protected hasMoreToAwait(): boolean {
    return this.isHeld() || this.ledger.entries.some(({ closing }) => !closing.isOver)
  }

  /** Whether work under way holds `member` back; without one, whether it holds the end back. */
  protected isHeld(member?: Member): boolean {
    return this.#waitsForWork && (this.subject.work()?.holds(member) ?? false)
  }

  protected callHook({ closing }: Entry): void {
    closing.begin()
  }

  protected onClosed(_entry: Entry): void {}

  /** Waits for a level. When its time is up, forces what is left and goes on without it. */
  protected async awaitLevel(level: readonly Entry[]): Promise<void> {
    const { deadline } = this
    const beganAtMs = deadline.elapsedMs
    const isInTime = await deadline.forLevel(allSettled(level), beganAtMs)
    for (const { closing } of level)
      if (!closing.isOver) (this.#passedOver ??= new Set()).add(closing)
    if (!isInTime) await this.#overrun(level, beganAtMs >= deadline.reserveAtMs)
  }

  /** Forces what is left of a level whose time is up. The last level holds up no other, so it gets longer. */
  async #overrun(level: readonly Entry[], beganInReserve: boolean): Promise<void> {
    const { deadline } = this
    const isLast = this.#nextLevel().length === 0 && !this.ledger.entries.some(isParked)
    // The last level may run into the reserve, but leaves half of it for its `force` and the log.
    if (isLast && !beganInReserve && (await deadline.forLevel(allSettled(level)))) return
    const late = level.filter((entry) => !isParked(entry))
    for (const { closing } of late) if (!isLast || closing.member.canBeForced) closing.overrun()
    const forced = late.filter(({ closing }) => closing.isBeingForced)
    await deadline.forMoment(allSettled(forced))
    for (const { closing } of forced) closing.abortForce()

    // A hook that nothing can force, and that holds up no other, may as well have all the time.
    if (isLast && late.some(({ closing }) => closing.state === 'disposing')) {
      await deadline.untilEnd(allSettled(late))
      for (const entry of late) if (!isParked(entry)) entry.closing.overrun()
    }
    for (const entry of late) entry.waitedMs = entry.closing.spentMs
  }

  /** What has yet to have its turn, of the first level that has anything such. */
  #nextLevel(): Member[] {
    const due: Member[] = []
    for (const { levels } = this.plan; this.#passed < levels.length; this.#passed++) {
      for (const member of levels[this.#passed]!) {
        const { closing } = member
        if (!closing || !(closing.isOver || this.#passedOver?.has(closing))) due.push(member)
      }
      if (due.length > 0) break
    }
    return due
  }

  #closeLevel(members: readonly Member[]): Step {
    const running = this.#begin(members)
    this.ledger.level++
    return running.length > 0 ? this.awaitLevel(running) : undefined
  }

  /** Calls the members' hooks. Returns the entries of those that did not end at once. */
  #begin(members: readonly Member[]): Entry[] {
    // The whole level counts as closing before any hook can build something on top of it.
    for (const member of members) {
      member.closing ??= new Closing(member, this.reason, this.deadline)
      member.enter('closing')
    }
    const running: Entry[] = []
    for (const { closing } of members) {
      const entry = this.#late?.get(closing!) ?? this.#open(closing!)
      if (!closing!.isOver) running.push(entry)
    }
    // Only now, so that hooks which are called together can still resolve one another.
    for (const member of members) {
      if (member.closing!.isOver) member.enter('closed')
      else member.closing!.watch(() => member.enter('closed'))
    }
    return running
  }

  #open(closing: Closing<Member>): Entry {
    const entry = this.ledger.add(closing)
    this.callHook(entry)
    return entry
  }

  async #awaitWork(source: Member | undefined): Promise<void> {
    const work = this.subject.work()!
    const [what, sinceMs] = [list(work.describe()), this.deadline.elapsedMs]
    if (await this.deadline.untilReserve((done) => work.whenReleased(source, done))) {
      return this.ledger.waited(what, sinceMs)
    }
    this.#waitsForWork = false
    this.giveUpOn(list(work.describe()), sinceMs)
  }

  /** Hooks that held up no level get the rest of the deadline. */
  async #awaitStragglers(): Promise<void> {
    const [stragglers, sinceMs] = [this.ledger.unfinished(), this.deadline.elapsedMs]
    const what = list(stragglers.map(({ closing }) => `dispose of ${show(closing.member.label)}`))
    await this.deadline.untilEnd(allSettled(stragglers))
    this.ledger.waited(what, sinceMs)
    if (stragglers.some(isParked)) return
    for (const { closing } of stragglers) {
      closing.overrun()
      closing.end()
    }
  }
}

/** Closes one instance by itself, inside a deadline of its own. */
export async function closeAlone(member: Member, limits: Limits, reason: string): Promise<Entry[]> {
  const teardown = new Teardown(
    {
      plan: () => ({ levels: [[member]], sources: [], quiescent: [] }),
      work: () => undefined,
      end() {},
    },
    limits,
    reason,
  )
  await teardown.run()
  return teardown.ledger.entries
}

export function isParked({ closing }: Entry): boolean {
  return closing.isParked
}

function allSettled(entries: readonly Entry[]): Wait {
  if (entries.length === 1) return (done) => entries[0]!.closing.whenDone(done)
  const ends = entries.map(({ closing }) => new Promise<void>((done) => closing.whenDone(done)))
  return (done) => void Promise.allSettled(ends).then(done)
}
