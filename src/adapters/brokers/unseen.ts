import type { AttachContext } from '../../lifecycle/adapter.js'
import { warnTooLate } from '../kit/index.js'

export interface Unacknowledged {
  /** All of the messages. */
  readonly size: number
  /** Those whose handler we cannot see, and which may therefore be running. */
  readonly unseen: number
}

/**
 * Returns a test for "an acknowledgement is still worth waiting for". A handler that has ended may
 * have passed its message on, or forgotten it. So such messages are given up, for the broker to
 * deliver again, once their number has stood still for a third of the deadline.
 */
export function awaitedAcks(count: () => Unacknowledged, context: AttachContext): () => boolean {
  let last = 0
  let changedAt = 0
  return () => {
    const { size, unseen } = count()
    if (size !== last) changedAt = performance.now()
    last = size
    return unseen > 0 || (size > 0 && performance.now() - changedAt < context.timeoutMs / 3)
  }
}

/**
 * Returns a test for "a handler that began before the attach may still be running". Nothing shows
 * such a handler, so it is given a tenth of the deadline from the attach. That matters, and is
 * warned of, only if the shutdown comes soon after the start.
 */
export function earlyHandlers(context: AttachContext, label: string, when: string): () => boolean {
  const attachedAt = performance.now()
  let warned = false
  return () => {
    const age = performance.now() - attachedAt
    if (!warned && age < context.timeoutMs) warnTooLate(context, label, when)
    warned = true
    return age < context.timeoutMs / 10
  }
}
