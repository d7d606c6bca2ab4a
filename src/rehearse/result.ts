import type { Tally } from './tally.js'

export interface Rehearsal {
  /** Every run was ok. */
  readonly ok: boolean
  readonly runs: readonly Run[]
  /** The likely causes of the runs that were not, the most frequent first. */
  readonly causes: readonly Cause[]
}

/** One start, load and shutdown. */
export interface Run extends Tally {
  /** Nothing was lost, the service exited 0 in time, and the check passed. */
  readonly ok: boolean
  /** The signal that was sent. */
  readonly signal: NodeJS.Signals
  /** `null` if a signal ended the process. */
  readonly exitCode: number | null
  readonly exitSignal: NodeJS.Signals | null
  /** From the signal to the exit. */
  readonly exitMs: number
  /** It was still running when the grace ended. */
  readonly killed: boolean
  /** The port was still open at the end of the grace, or a second after the exit. */
  readonly portLeftOpen: boolean
  /** The name of the signalled process, if it had started others. Linux only. */
  readonly launcher?: string
  /** The names of the processes that outlived it, and were killed. Linux only. */
  readonly leftBehind: readonly string[]
  /** From the signal to the last request with each outcome, if there was one after the signal. */
  readonly lastMs: { readonly served?: number; readonly refused?: number; readonly lost?: number }
  /** The complete replies that the service wrote after the signal. */
  readonly repliesAfterSignal: number
  /** The start of the first 5xx reply's body. */
  readonly errorReply?: string
  readonly check?: { readonly ok: boolean; readonly output: readonly string[] }
  readonly timeline: Timeline
  /** The service's last lines, with control characters spelt out. */
  readonly output: readonly string[]
}

/** How many requests ended in each step of time around the signal. */
export interface Timeline {
  readonly stepMs: number
  /** The index of the first step after the signal. */
  readonly signalStep: number
  readonly served: readonly number[]
  readonly refused: readonly number[]
  readonly lost: readonly number[]
}

export interface Cause {
  readonly code:
    | 'signal-not-passed-on'
    | 'no-handler'
    | 'killed'
    | 'exit-before-drain'
    | 'connections-reset'
    | 'closed-under-requests'
    | 'turned-away'
    | 'exit-code'
    | 'check-failed'
  readonly problem: string
  readonly fix: string
}
