import { scheduler } from 'node:timers/promises'

/** sinon, Vitest and Jest's modern fake timers leave this mark. */
export function isClockFake(): boolean {
  return 'clock' in setTimeout
}

const OWN = Symbol('winddown.timer')
let pending = 0

/** winddown's pending timers, which the wait for quiet must not take for the application's. */
export const ownTimers = {
  has: (timer: object): boolean => OWN in timer,
  get size(): number {
    return pending
  },
}

/** Calls back after `ms`, and keeps the process alive until then. Returns a function that cancels. */
export function after(ms: number, callback: () => void): () => void {
  const timer = setTimeout(() => {
    uncount()
    callback()
  }, ms) as NodeJS.Timeout & { [OWN]?: boolean }
  const uncount = (): void => {
    if (!timer[OWN]) return
    timer[OWN] = false
    pending--
  }
  // Node does not count a fake timer, and a test may drop its clock with the timer still pending.
  if (!isClockFake()) {
    timer[OWN] = true
    pending++
  }
  return () => {
    uncount()
    // Node keeps the list of an unref'ed timer, which spares the next request making it again.
    clearTimeout(timer.unref())
  }
}

/** Resolves after `ms`, or as soon as `signal` aborts. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve()
    const wake = (): void => {
      cancel()
      signal?.removeEventListener('abort', wake)
      resolve()
    }
    const cancel = after(ms, wake)
    signal?.addEventListener('abort', wake)
  })
}

/** Calls back every `ms`. Returns a function that stops it. */
export function every(ms: number, callback: () => void): () => void {
  const tick = (): void => {
    cancel = after(ms, tick)
    callback()
  }
  let cancel = after(ms, tick)
  return () => cancel()
}

const wait = scheduler.wait.bind(scheduler)

/** Sleeps in real time, so that a fake clock which leaves no mark cannot stall a poll of real I/O. */
export async function sleepForReal(ms: number): Promise<void> {
  pending++
  await wait(ms)
  pending--
}
