import { WinddownError } from '../errors.js'
import type { Step } from '../lifecycle/async.js'
import { sleep } from '../lifecycle/clock.js'
import { closeAlone } from '../lifecycle/teardown.js'
import type { Slot } from './scope.js'

const FIRST_DELAY_MS = 250
/** The delay doubles up to this many times the first, so that a server's return is soon noticed. */
const MOST_GROWTH = 10
const LONGEST_DELAY_MS = 2 ** 31 - 1

/** Calls `tryOnce` until it succeeds, as often as the definition's `retry` allows. */
export function withRetries(slot: Slot, tryOnce: () => Step): Step {
  return slot.component.definition!.retry ? keepTrying(slot, tryOnce) : tryOnce()
}

async function keepTrying(slot: Slot, tryOnce: () => Step): Promise<void> {
  const { stopping } = slot.owner.root.lifecycle
  for (;;) {
    try {
      await tryOnce()
      return
    } catch (error) {
      const delayMs = delayAfter(error, slot)
      if (delayMs === undefined) throw error
      slot.progress!.retry(error, delayMs)
      await discard(slot, error)
      await sleep(delayMs, stopping)
      if (slot.owner.isStopping) throw error
    }
  }
}

/** How long to wait before the next try, or nothing if there is to be none. */
function delayAfter(error: unknown, slot: Slot): number | undefined {
  const { retry } = slot.component.definition!
  const { teardown, limits } = slot.owner.root.lifecycle
  // A mistake in the wiring will not go away.
  const isMistake = error instanceof WinddownError && error.code !== 'NOT_READY'
  if (!retry || teardown || isMistake) return undefined

  const { attempts = Infinity, delayMs = FIRST_DELAY_MS } = retry === true ? {} : retry
  const progress = slot.progress!
  if (progress.attempts >= attempts || progress.spentMs >= limits.startTimeoutMs) return undefined
  const grown = Math.max(delayMs, 1) * Math.min(2 ** (progress.attempts - 1), MOST_GROWTH)
  // The jitter keeps replicas that started together from trying together.
  return Math.min(Math.round(grown * (1 + Math.random() / 2)), LONGEST_DELAY_MS)
}

/**
 * Closes the instance of a try that has failed with `error`, so that the next begins from `create`.
 * One that anything else may hold stays, and so does one that a teardown is about to close.
 */
export async function discard(slot: Slot, error: unknown): Promise<void> {
  const { owner, component, needs, label: name } = slot
  const { lifecycle } = owner.root
  if (slot.state === 'starting') slot.state = 'built'
  const isHeld =
    slot.isShared || component.isConstant || needs?.some((it) => it.instance === slot.instance)
  if (slot.state !== 'built' || isHeld || owner.isStopping) return
  slot.refusal = { error }
  if (slot.isCloser) {
    await closeAlone(slot, lifecycle.limits, 'start failed')
    const closing = slot.closing!
    const message = 'could not close the instance of a failed start'
    if (closing.status !== 'disposed')
      lifecycle.events.emit('warning', { name, message, error: closing.error })
    if (owner.isStopping) return
  }
  owner.closers?.delete(slot)
  if (slot.ownsInstance) owner.closers!.delete(slot.instance)
  slot.empty()
}
