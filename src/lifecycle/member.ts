import type { Closable, Closing } from './closing.js'
import type { Waiter } from './work.js'

/** An instance, as a teardown sees it. */
export interface Member extends Closable, Waiter {
  /** Set when its turn comes. A scope and its container then wait on the same one. */
  closing: Closing<Member> | undefined
  /** Called when its turn comes, and again when nothing waits for its `dispose` any longer. */
  enter(state: 'closing' | 'closed'): void
}
