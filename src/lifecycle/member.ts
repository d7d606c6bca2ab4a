import type { Stage } from '../graph/stages.js'
import type { Attachment, DisposeContext, ForceContext } from './adapter.js'
import type { Closing } from './closing.js'

/** An instance, as a teardown sees it. */
export interface Member {
  readonly label: string
  readonly stage: Stage | undefined
  readonly timeoutMs: number | undefined
  /** What its adapter gave, if it has one. */
  readonly attachment: Attachment | undefined
  readonly canBeForced: boolean
  /** Set once its `dispose` is called. A scope and its container then wait on the same one. */
  closing: Closing | undefined
  /** Whether the container's teardown takes it for a server or worker. */
  isSource: boolean
  dispose(context: DisposeContext): unknown
  force(context: ForceContext): unknown
  /** Called when nothing waits for its `dispose` any longer. */
  release(): void
}
