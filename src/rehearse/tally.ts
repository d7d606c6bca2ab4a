import type { Outcome } from './client.js'

/** The requests of a load, by what became of them. */
export interface Tally {
  /** Got a complete reply with a status under 500. */
  served: number
  /** Never reached the service, so they are safe to retry. */
  refused: number
  /** Reset, unanswered, cut short, or answered with a 5xx. */
  lost: number
  /** The lost, by how: `{ reset: 3, 'HTTP 500': 1 }`. */
  losses: Record<string, number>
  /** The complete replies, by status. */
  statuses: Record<number, number>
  /** The refused that were written to a connection which the service had just closed. */
  raced: number
}

export function emptyTally(): Tally {
  return { served: 0, refused: 0, lost: 0, losses: {}, statuses: {}, raced: 0 }
}

export function addTo(tally: Tally, { kind, how, status }: Outcome): void {
  tally[kind]++
  if (kind === 'lost') tally.losses[how] = (tally.losses[how] ?? 0) + 1
  if (status) tally.statuses[status] = (tally.statuses[status] ?? 0) + 1
  if (how === 'already closed') tally.raced++
}

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0)
}

export function countSuccesses({ statuses }: Tally): number {
  return sum(Object.entries(statuses).map(([status, n]) => (status.startsWith('2') ? n : 0)))
}
