import { aDuration } from '../../fields.js'
import { abandon, defineAdapter, has, type Kind, succeedsBefore } from '../kit/index.js'
import type { BullResource } from './bull-connection.js'
import { closeAtOnce, closeIdle, failWhenItGivesUp, ping } from './bull-connection.js'
import { Jobs, type Worker } from './bull-jobs.js'

export interface BullWorker extends BullResource {
  // Queue, FlowProducer and QueueEvents need bullQueue().
  add?: never
  blocking?: never
}

export interface BullWorkerOptions {
  /** How long into the teardown the worker goes on taking jobs. Default: 1,000. */
  readonly pauseAfterMs?: number
}

const worker: Kind<Worker, BullWorkerOptions> = {
  label: 'a BullMQ Worker',
  recognises: (thing) => has(thing, 'getNextJob', 'waitUntilReady', 'isRunning', 'opts'),
  needs: ['moveToActive', 'nextJobFromJobData', 'processJob'],
  attach(worker, context, { pauseAfterMs = 1000 }) {
    failWhenItGivesUp(worker, context)
    const jobs = new Jobs(worker, context)
    let pauseTimer: NodeJS.Timeout | undefined

    return {
      quiesce() {
        // Not at once: a request that is still draining may be waiting for a job.
        const pause = () => abandon(jobs.stop().then(() => jobs.endBlockingRead()))
        pauseTimer = setTimeout(pause, pauseAfterMs).unref()
      },

      async dispose({ signal }) {
        clearTimeout(pauseTimer)
        // First, as a close() that trips over a lost connection skips its own wait for jobs.
        await jobs.finish(signal)
        await closeIdle(worker)
      },

      async force({ signal }) {
        clearTimeout(pauseTimer)
        if (jobs.size > 0 && worker.cancelAllJobs) {
          // Closing comes first, or the worker would fetch the jobs that it hands back.
          const closed = worker.close()
          worker.cancelAllJobs('The worker is shutting down')
          if (await succeedsBefore(signal, closed)) return
        }
        closeAtOnce(worker)
      },

      check: () => ping(worker),

      pending: () => jobs.pending(),
    }
  },
}

/** For a BullMQ `Worker`: lets its active jobs finish, and cancels them if time runs out. */
export const bullWorker = defineAdapter<BullWorker, BullWorkerOptions>({
  name: 'adapters.bullWorker',
  stage: 'worker',
  options: { pauseAfterMs: aDuration },
  closesWith: ['close'],
  kinds: [worker],
})
