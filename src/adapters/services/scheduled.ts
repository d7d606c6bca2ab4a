import type { AttachContext, Attachment } from '../../lifecycle/adapter.js'
import { abandon, type InFlight, untilIdle } from '../kit/index.js'

/** Stops a schedule when the teardown begins, and waits for its ticks. Nothing can end a tick. */
export function scheduled(
  context: AttachContext,
  ticks: InFlight,
  busy: () => boolean,
  stop: () => unknown,
): Attachment {
  let stopped: Promise<unknown> | undefined
  const stopOnce = () => (stopped ??= (async () => stop())())
  const pending = () => (busy() ? (ticks.pending() ?? '1 tick') : undefined)
  return {
    quiesce: () => abandon(stopOnce()),
    async dispose({ signal }) {
      await stopOnce()
      await untilIdle(busy, signal)
    },
    force() {
      if (busy()) context.cut(pending()!)
    },
    busy,
    pending,
  }
}
