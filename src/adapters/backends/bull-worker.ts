import { WinddownError } from '../../errors.js'
import { aDuration, checkFields } from '../../fields.js'
import type { Adapter, AttachContext, Attachment } from '../../lifecycle/adapter.js'
import { count } from '../../text.js'
import { type BullResource, dropOwnConnection, hasReachedRedis } from './bull-connection.js'
import { requireMethod, subjectOf, timeoutOf } from '../methods.js'
import { abandon, succeedsWithin, until } from '../waiting.js'

export interface BullWorker extends BullResource {
  close(force?: boolean): unknown
  pause?(doNotWaitActive?: boolean): unknown
  cancelAllJobs?(reason?: string): unknown
  closing?: unknown
  // Queue, FlowProducer and QueueEvents need bullQueue().
  add?: never
  blocking?: never
}

export interface BullWorkerOptions {
  /** How long into the teardown the worker goes on taking jobs. Default: 1,000. */
  readonly pauseAfterMs?: number
}

/** For a BullMQ `Worker`: lets its active jobs finish, and cancels them if time runs out. */
export function bullWorker(options: BullWorkerOptions = {}): Adapter<BullWorker> {
  checkFields(options, { pauseAfterMs: aDuration }, () => 'adapters.bullWorker()')
  const { pauseAfterMs = 1000 } = options
  return {
    stage: 'worker',
    attach(worker, context) {
      requireMethod('bullWorker', worker, ['close'], context)
      refuseQueue(worker, context)
      const canBeManaged = worker.pause && (worker.opts ?? worker.cancelAllJobs)
      if (!canBeManaged) return { dispose: () => worker.close() }
      return manage(worker, pauseAfterMs, timeoutOf(context))
    },
  }
}

function manage(worker: BullWorker, pauseAfterMs: number, timeoutMs: number): Attachment {
  // Just under what the container allows a force hook before it closes the next level.
  const handBackMs = Math.min(timeoutMs / 50, 800)
  let pauseTimer: NodeJS.Timeout | undefined
  let paused = false

  return {
    quiesce() {
      // Not at once: a request that is still draining may be waiting for a job.
      pauseTimer = setTimeout(() => {
        if (worker.closing) return
        paused = true
        abandon(stopFetching(worker))
      }, pauseAfterMs).unref()
    },

    async dispose({ signal }) {
      clearTimeout(pauseTimer)
      // A paused worker reconnects, and a close() that trips over that skips the wait for jobs.
      if (paused) await until(() => activeJobs(worker) === 0, signal)
      const mayHaveWork = (await hasReachedRedis(worker)) || activeJobs(worker) > 0
      return mayHaveWork ? worker.close() : worker.close(true)
    },

    async force() {
      clearTimeout(pauseTimer)
      // Closing comes first, or the worker would fetch the jobs that it hands back.
      const closed = worker.close()
      worker.cancelAllJobs?.('The worker is shutting down')
      if (await succeedsWithin(handBackMs, closed)) return
      // While this field is set, close(true) would only wait for the first call.
      worker.closing = undefined
      abandon(worker.close(true))
      dropOwnConnection(worker)
    },

    pending() {
      const jobs = activeJobs(worker)
      return jobs > 0 ? count(jobs, 'job') : 'a reply from Redis'
    },
  }
}

/**
 * A plain `pause()` reconnects when its last job ends, even if the worker has closed by then.
 * `pause(true)` does not, but leaves a blocking read open that would fetch one more job.
 */
async function stopFetching(worker: BullWorker): Promise<void> {
  await worker.pause?.(true)
  await worker.getBackend?.().disconnectBlocking()
}

/** The worker's events miss jobs that began before `attach`, and those that are handed back. */
function activeJobs(worker: BullWorker): number {
  const { lockManager } = worker as { lockManager?: { getActiveJobCount(): number } }
  return lockManager?.getActiveJobCount() ?? 0
}

/** A Queue has `pause()` too, but that one stops every worker everywhere, and outlives us. */
function refuseQueue(worker: BullWorker, context: AttachContext | undefined): void {
  if (!('obliterate' in worker)) return
  throw new WinddownError(
    'INVALID_DEFINITION',
    `${subjectOf(context)} is a BullMQ Queue, not a Worker. Close it as a queue, with adapters.bullQueue().`,
  )
}
