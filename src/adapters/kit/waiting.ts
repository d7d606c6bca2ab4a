import { noop } from '../../lifecycle/async.js'
import { after, sleep } from '../../lifecycle/clock.js'

const POLL_MS = 5

async function pause(signal: AbortSignal): Promise<void> {
  await sleep(POLL_MS)
  signal.throwIfAborted()
}

/** Polls for a state that its library announces with no event. Rejects once `signal` aborts. */
export async function until(reached: () => boolean, signal: AbortSignal): Promise<void> {
  while (!reached()) await pause(signal)
}

/**
 * Resolves when `busy` is false on two polls in a row. One is not enough: a query that was just
 * issued may not have reached its pool yet, and a caller may go on to its next query.
 */
export async function untilIdle(busy: () => boolean, signal: AbortSignal): Promise<void> {
  do {
    await until(() => !busy(), signal)
    await pause(signal)
  } while (busy())
}

/** False if `work` rejects or takes longer than `ms`. */
export function succeedsWithin(ms: number, work: unknown): Promise<boolean> {
  return succeedsUnless(work, (giveUp) => after(ms, giveUp))
}

/** False if `work` rejects or `signal` aborts first. */
export function succeedsBefore(signal: AbortSignal, work: unknown): Promise<boolean> {
  return succeedsUnless(work, (giveUp) => {
    if (signal.aborted) giveUp()
    signal.addEventListener('abort', giveUp)
    return () => signal.removeEventListener('abort', giveUp)
  })
}

/** `watch` arranges for `giveUp` to be called, and returns how to cancel that. */
function succeedsUnless(
  work: unknown,
  watch: (giveUp: () => void) => () => void,
): Promise<boolean> {
  return new Promise((resolve) => {
    const cancel = watch(() => resolve(false))
    const finish = (succeeded: boolean) => () => {
      cancel()
      resolve(succeeded)
    }
    Promise.resolve(work).then(finish(true), finish(false))
  })
}

/** Lets go of work on a connection that is being given up, which may fail or never end. */
export function abandon(work: unknown): void {
  Promise.resolve(work).catch(noop)
}
