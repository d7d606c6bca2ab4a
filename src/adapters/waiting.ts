import { noop } from '../lifecycle/async.js'

const POLL_MS = 5

/** Polls for a state that its library announces with no event. Rejects once `signal` aborts. */
export async function until(reached: () => boolean, signal: AbortSignal): Promise<void> {
  while (!reached()) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS))
    signal.throwIfAborted()
  }
}

/** False if `work` rejects or takes longer than `ms`. */
export function succeedsWithin(ms: number, work: unknown): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms, false)
    const finish = (succeeded: boolean) => () => {
      clearTimeout(timer)
      resolve(succeeded)
    }
    Promise.resolve(work).then(finish(true), finish(false))
  })
}

/** Lets go of work on a connection that is being given up, which may fail or never end. */
export function abandon(work: unknown): void {
  Promise.resolve(work).catch(noop)
}
