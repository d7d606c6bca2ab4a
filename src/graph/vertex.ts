import type { Stage } from './stages.js'

const NONE: readonly never[] = []

/**
 * A node of the graph. It carries the working state of this folder's functions, which is several
 * times faster than maps on the side. That state means nothing once the next function has run.
 */
export abstract class Vertex {
  abstract readonly label: string
  abstract readonly stage: Stage | undefined
  /** Higher is newer. */
  abstract readonly age: number
  /** Something outside the graph depends on it. */
  abstract readonly inUse: boolean

  /** Which walk has reached it, and the edges that the walk found. */
  mark = 0
  links: readonly this[] = NONE

  closes = false
  /** The index of the stage that it would close in, were it not for its dependents. */
  ownRank = 0
  /** The index of the stage in which it closes. */
  rank = 0
  /** How many levels of its stage have to close before it. */
  depth = 0
  level = 0
  /** Whether the edges that leave it, or that reach it, pass anything that closes. */
  hasNeeds = false
  isNeeded = false
  /** Whether it is `inUse`, or lies below something that is. */
  servesOutside = false
  /** Whether it takes the first level of its stage. */
  leads = false
}
