import type { Stage } from '../graph/stages.js'
import type { Closable, Closing } from './closing.js'

/** An instance, as a teardown sees it. */
export interface Member extends Closable {
  readonly stage: Stage | undefined
  /** Set when its turn comes. A scope and its container then wait on the same one. */
  closing: Closing<Member> | undefined
  /** Whether the container's teardown takes it for a server or worker. */
  isSource: boolean
  /** Called when its turn comes, and again when nothing waits for its `dispose` any longer. */
  enter(state: 'closing' | 'closed'): void
}
