import type { Lifecycle } from '../lifecycle/lifecycle.js'
import { log } from '../report/logger.js'
import { list } from '../text.js'
import { callerOf } from './listeners.js'
import { stderrLogger } from './output.js'

/**
 * Reports an exit by someone else while any of `lifecycles` is closing, and keeps its code from
 * being 0. Returns a function that ends the watch.
 */
export function watchForEarlyExit(lifecycles: () => Lifecycle[]): () => void {
  const onExit = (code: number): void => {
    const closing = lifecycles().filter(({ report }) => !report)
    if (closing.length === 0) return
    const caller = callerOf(onExit)
    const open = list([...new Set(closing.flatMap(stillOpen))])
    const message =
      `The process exits in mid-shutdown${caller ? `, by way of ${caller}` : ''}. ` +
      `Not closed: ${open || 'its output'}`
    // No time is left in which a logger could deliver it.
    log(stderrLogger, 'error', { event: 'exit', message })
    if (!code) process.exitCode = 1
  }
  // A test that has stubbed the exit may leave a shutdown unfinished, and its runner then exits.
  if (!('restore' in process.exit || 'mock' in process.exit)) process.on('exit', onExit)
  return () => process.off('exit', onExit)
}

function stillOpen({ teardown }: Lifecycle): string[] {
  if (!teardown) return []
  const open = teardown.plan.levels.flat().filter(({ closing }) => !closing?.isOver)
  return [...open.map(({ label }) => label), ...teardown.pending().map(({ name }) => name)]
}
