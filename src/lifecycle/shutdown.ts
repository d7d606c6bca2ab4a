import { AsyncLocalStorage } from 'node:async_hooks'
import type { Plan } from '../graph/order.js'
import { list } from '../text.js'
import { contain, type Step } from './async.js'
import { after, every, sleep } from './clock.js'
import type { Closing } from './closing.js'
import type { Limits } from './deadline.js'
import { withDrains } from './drains.js'
import { type Emitter, type Pending, PROGRESS_EVERY_MS } from './events.js'
import { type Entry, reportOf } from './ledger.js'
import type { Member } from './member.js'
import { Gate } from './quiet/gate.js'
import type { Quiet } from './quiet/quiet.js'
import type { ShutdownReport } from './report.js'
import { isParked, Teardown } from './teardown.js'
import type { Work } from './work.js'

/** What a shutdown needs of its container. */
interface Host {
  readonly limits: Limits
  readonly events: Emitter
  readonly work: Work
  readonly quiet: Quiet
}

const BACKGROUND = 'background work'

/**
 * A container's teardown. To what a scope's does, it adds the drain delay, the events, and the gate:
 * only sources close until they have all drained and the process is quiet.
 */
export class Shutdown extends Teardown {
  readonly #host: Host
  readonly #gate: Gate
  /** Hooks run inside this, so that a call from one can be told from any other. */
  readonly #hookContext = new AsyncLocalStorage<Closing>()
  readonly #timers: (() => void)[] = []
  /** Set after a crash: when the servers' time is up. */
  #serversUntilMs: number | undefined

  constructor(
    host: Host,
    plan: () => Plan<Member>,
    reason: string,
    onEnd: (report: ShutdownReport) => void,
  ) {
    const subject = {
      plan: () => markSources(withDrains(plan())),
      work: () => host.work,
      end: () => onEnd(this.#finish()),
    }
    super(subject, host.limits, reason)
    this.#host = host
    this.#gate = new Gate(host.quiet, host.limits.timeoutMs)
  }

  /** Whether the caller is a hook that this is waiting for, or something that such a hook set off. */
  get isCallerAwaited(): boolean {
    return this.#hookContext.getStore()?.awaitsHook ?? false
  }

  /** Goes on serving for `delayMs`, calls `onBegin`, and then closes everything. */
  async runAfter(delayMs: number, onBegin: () => void): Promise<void> {
    const { events, limits } = this.#host
    // A platform's kill often comes at the deadline itself, and would take the verdict with it.
    const warnOfEnd = (): void => events.emit('expiring', { report: this.ledger.report() })
    if (limits.reserveMs > 0) {
      this.#timers.push(after(limits.timeoutMs - Math.ceil(limits.reserveMs / 3), warnOfEnd))
    }
    if (delayMs > 0) {
      this.#callEach(this.plan.levels.flat(), 'shed')
      await sleep(delayMs)
      this.ledger.waited('drain delay', 0)
    }
    onBegin()
    this.#callEach(this.plan.quiescent, 'quiesce')
    const tellProgress = (): void =>
      events.emit('waiting', { elapsedMs: this.deadline.elapsedMs, pending: this.pending() })
    this.#timers.push(every(PROGRESS_EVERY_MS, tellProgress))
    await this.run()
  }

  /** After a crash, the request that threw will never be answered, so servers get less time. */
  hurryServers(): void {
    if (this.#serversUntilMs !== undefined) return
    this.#serversUntilMs = this.deadline.elapsedMs + this.limits.timeoutMs / 6
    for (const { closing } of this.ledger.unfinished()) this.#hurry(closing)
  }

  /** The source `name` has drained, and waits with the rest of its hook until the gate opens. */
  park(name: string): Promise<void> {
    if (!this.plan.sources.some(({ label }) => label === name)) return Promise.resolve()
    const opened = this.#gate.park(name)
    for (const { closing } of this.ledger.unfinished()) this.#noteIfParked(closing)
    return opened
  }

  pending(): Pending[] {
    const { work, quiet } = this.#host
    const running = this.ledger.unfinished().filter((entry) => !isParked(entry))
    return [
      ...running.map(({ closing }) => closing.pending()),
      ...(this.isHeld() ? work.describe() : []).map((name) => ({ name })),
      ...(quiet.waitingFor.length > 0
        ? [{ name: BACKGROUND, detail: list(quiet.waitingFor) }]
        : []),
    ]
  }

  override giveUpOn(what: string, sinceMs?: number): Error {
    const error = super.giveUpOn(what, sinceMs)
    this.#host.events.emit('warning', { message: error.message })
    return error
  }

  protected override step(level: readonly Member[]): Step {
    if (this.#gate.holds) {
      const sources = level.filter(({ isSource }) => isSource)
      return sources.length > 0 || this.isHeld() ? super.step(sources) : this.#passGate()
    }
    if (level.length > 0 || super.hasMoreToAwait()) return super.step(level)
    return this.#gate.hasLastWait ? this.#awaitOutput() : undefined
  }

  protected override hasMoreToAwait(): boolean {
    return super.hasMoreToAwait() || this.#gate.holds || this.#gate.hasLastWait
  }

  protected override callHook(entry: Entry): void {
    const { closing, level } = entry
    const { events } = this.#host
    events.emit('component:disposing', { name: closing.member.label, level })
    closing.onOverdue = (pending) => events.emit('component:overdue', pending)
    this.#gate.admit(closing)
    this.#hookContext.run(closing, () => closing.begin())
    closing.watch(() => this.onClosed(entry))
    this.#hurry(closing)
    this.#noteIfParked(closing)
  }

  protected override onClosed(entry: Entry): void {
    this.#host.events.emit('component:disposed', reportOf(entry))
  }

  /** Waits for quiet, and then for the rest of the hooks that were parked. */
  async #passGate(): Promise<void> {
    const { ledger, deadline } = this
    const sinceMs = deadline.elapsedMs
    const open = (): Member[] => this.plan.levels.flat().filter(({ closing }) => !closing)
    const { seen, left } = await this.#gate.wait(deadline, open)
    if (seen.length > 0)
      ledger.waited(`${BACKGROUND}: ${list(left.length > 0 ? left : seen)}`, sinceMs)
    // It may have tracked more work meanwhile, and that in turn may leave some behind.
    if (this.isHeld()) return
    for (const what of left) ledger.cut(`${what}, which outlasted the wait for quiet`)
    if (left.length > 0) this.#host.quiet.giveUpOnCalls()

    const parked = ledger.entries.filter(isParked)
    for (const entry of parked) {
      entry.waitedMs = undefined
      entry.closing.resume()
    }
    this.#gate.open()
    if (parked.length > 0) await this.awaitLevel(parked)
  }

  async #awaitOutput(): Promise<void> {
    const sinceMs = this.deadline.elapsedMs
    const { seen, left } = await this.#gate.lastWait(this.deadline)
    if (seen.length > 0) this.ledger.waited(list(seen), sinceMs)
    for (const what of left) this.ledger.cut(what)
  }

  #noteIfParked(closing: Closing<Member>): void {
    if (this.#gate.isParked(closing.member)) closing.park()
  }

  #hurry(closing: Closing<Member>): void {
    if (this.#serversUntilMs === undefined || closing.member.stage !== 'server') return
    const { elapsedMs, momentMs } = this.deadline
    closing.limitTo(Math.max(this.#serversUntilMs - elapsedMs, momentMs))
  }

  /** These hooks only get a head start on `dispose`, so their failure fails nothing. */
  #callEach(members: readonly Member[], hook: 'shed' | 'quiesce'): void {
    for (const { label: name, attachment } of members) {
      contain(
        () => attachment?.[hook]?.(),
        (error) => this.#host.events.emit('warning', { name, message: `${hook} failed`, error }),
      )
    }
  }

  #finish(): ShutdownReport {
    for (const call of this.#host.quiet.calls())
      this.ledger.cut(`${call}, still in flight at the end`)
    this.#gate.open()
    this.#timers.forEach((cancel) => cancel())
    this.#hookContext.disable()
    return this.ledger.report()
  }
}

function markSources(plan: Plan<Member>): Plan<Member> {
  for (const source of plan.sources) source.isSource = true
  return plan
}
