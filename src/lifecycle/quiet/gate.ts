import type { Closing } from '../closing.js'
import type { Deadline } from '../deadline.js'
import type { Member } from '../member.js'
import type { Outcome, Quiet } from './quiet.js'

/**
 * The point in a container's teardown between the sources and the rest. It is shut until the
 * sources have drained and the process is quiet. A source may park here with more to close.
 */
export class Gate {
  readonly quiet: Quiet
  #isShut = true
  #leftMs: number
  #hadLastWait = false
  readonly #sources: Member[] = []
  /** By name, as an adapter may ask before its `dispose` is called. */
  readonly #parked = new Map<string, (() => void)[]>()

  constructor(quiet: Quiet, timeoutMs: number) {
    this.quiet = quiet
    this.#leftMs = timeoutMs / 3
  }

  /** Whether anything but a source has to wait. */
  get holds(): boolean {
    return this.#isShut && (this.quiet.isOn || this.#parked.size > 0)
  }

  /** Call it just before each hook. */
  admit(closing: Closing<Member>): void {
    const { isSource, stage, attachment } = closing.member
    if (stage === 'telemetry') closing.watch(this.quiet.giveUpOnTelemetry)
    if (!isSource) return
    this.#sources.push(closing.member)
    // A source that a later stage depends on shuts the gate a second time.
    this.#isShut = true
    // Nothing tells of its requests or jobs, so the last one may end with its hook.
    if (!attachment) closing.watch(this.quiet.noteWork)
  }

  /** Resolves when the gate opens. */
  park(name: string): Promise<void> {
    if (!this.#isShut) return Promise.resolve()
    return new Promise((resolve) => {
      this.#parked.set(name, [...(this.#parked.get(name) ?? []), resolve])
    })
  }

  isParked({ label, isSource }: Member): boolean {
    return isSource && this.#parked.has(label)
  }

  /** All such waits share a third of the deadline, and none runs into the reserve. */
  async wait(deadline: Deadline, open: () => readonly Member[]): Promise<Outcome> {
    const startedAt = deadline.elapsedMs
    // A parked source may have clients of its own, as a NestJS app has.
    const parked = this.#sources.filter((source) => this.isParked(source))
    const ms = Math.min(this.#leftMs, deadline.beforeReserveMs)
    const outcome = await this.quiet.wait(ms, () => [...parked, ...open()])
    this.#leftMs -= deadline.elapsedMs - startedAt
    return outcome
  }

  /** Whether there is output to wait for, now that everything has closed. */
  get hasLastWait(): boolean {
    const { flush } = this.quiet
    return !this.#hadLastWait && (flush !== undefined || this.quiet.calls().length > 0)
  }

  /** A dispose hook may have logged a line, or sent something off, without waiting for it. */
  async lastWait(deadline: Deadline): Promise<Outcome> {
    this.#hadLastWait = true
    const flushed = await this.quiet.flush?.(deadline.shareOfRest(1 / 2))
    const calls = this.quiet.calls()
    await this.quiet.waitForCalls(deadline.momentMs)
    return { seen: [...(flushed?.seen ?? []), ...calls], left: flushed?.left ?? [] }
  }

  open(): void {
    this.#isShut = false
    for (const resumes of this.#parked.values()) for (const resume of resumes) resume()
    this.#parked.clear()
  }
}
