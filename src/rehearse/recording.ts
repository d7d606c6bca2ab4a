import type { Outcome } from './client.js'
import type { Run, Timeline } from './result.js'
import { addTo, emptyTally, sum } from './tally.js'

type Kind = Outcome['kind']

const STEPS_BEFORE = 15
const STEPS_AFTER = 50
const SHORTEST_STEP_MS = 5

/** The outcomes of one run, and when they came. */
export class Recording {
  readonly tally = emptyTally()
  /** The first request that was not answered well. */
  firstFailure: Outcome | undefined
  errorReply: string | undefined
  /** For each kind, a count for each millisecond that had any, in order. */
  readonly #counts = { served: new Map(), refused: new Map(), lost: new Map() } as Record<
    Kind,
    Map<number, number>
  >

  add(outcome: Outcome): void {
    addTo(this.tally, outcome)
    const counts = this.#counts[outcome.kind]
    const ms = Math.ceil(performance.now())
    counts.set(ms, (counts.get(ms) ?? 0) + 1)
    if (!isGood(outcome) && outcome.how !== 'already closed') this.firstFailure ??= outcome
    if (outcome.kind === 'lost') this.errorReply ??= outcome.reply?.slice(0, 200)
  }

  get replies(): number {
    return sum(Object.values(this.tally.statuses))
  }

  lastMs(signalAt: number): Run['lastMs'] {
    const last = Object.entries(this.#counts).map(
      ([kind, counts]) => [kind, Math.round(([...counts.keys()].at(-1) ?? 0) - signalAt)] as const,
    )
    return Object.fromEntries(last.filter(([, ms]) => ms >= 0))
  }

  timeline(signalAt: number): Timeline {
    const spanMs = Math.max(0, ...Object.values(this.lastMs(signalAt))) + 1
    const stepMs = Math.max(SHORTEST_STEP_MS, Math.ceil(spanMs / STEPS_AFTER))
    const steps = (kind: Kind): number[] => {
      const totals = Array.from({ length: STEPS_BEFORE + STEPS_AFTER }, () => 0)
      for (const [ms, count] of this.#counts[kind]) {
        const step = STEPS_BEFORE + Math.floor((ms - signalAt) / stepMs)
        if (step >= 0) totals[step]! += count
      }
      return totals
    }
    const [served, refused, lost] = [steps('served'), steps('refused'), steps('lost')]
    return { stepMs, signalStep: STEPS_BEFORE, served, refused, lost }
  }
}

/** A 4xx is served, but a load of them never reaches the work that a shutdown could lose. */
export function isGood({ status }: Outcome): boolean {
  return status !== undefined && status < 400
}
