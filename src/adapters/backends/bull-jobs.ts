import type { AttachContext } from '../../lifecycle/adapter.js'
import { noop } from '../../lifecycle/async.js'
import { sleep } from '../../lifecycle/clock.js'
import { count } from '../../text.js'
import { InFlight, untilIdle, wrapMethod } from '../kit/index.js'
import {
  type Connected,
  connectionsOf,
  hasReachedRedis,
  isOnline,
  isReady,
} from './bull-connection.js'

export interface Worker extends Connected {
  readonly lockManager?: { getActiveJobCount(): number }
  isRunning(): boolean
  pause(doNotWaitActive: boolean): unknown
  cancelAllJobs?(reason: string): unknown
  moveToActive: unknown
  nextJobFromJobData: unknown
  processJob: unknown
}

/** How long a fetch that is being refused takes, so that the worker's loop does not spin. */
const REFUSAL_MS = 10

/** Follows a worker's jobs from their fetch to the storing of their result, and stops the fetching. */
export class Jobs {
  /** It may have taken jobs before the adapter was attached. */
  readonly #wasRunning: boolean
  readonly #worker: Worker
  readonly #held = new Set<unknown>()
  readonly #fetches = new InFlight('fetch')
  /** Before 5.40, a worker that is paused or closing drops the jobs that it has fetched. */
  readonly #dropsJobs: boolean
  #stopped = false

  constructor(worker: Worker, context: AttachContext) {
    this.#worker = worker
    this.#dropsJobs = !('mainLoop' in worker)
    this.#wasRunning = hasReachedRedis(worker)

    wrapMethod(worker, 'moveToActive', (original) => {
      const fetch = this.#fetches.counting(original)
      return (...args) => (this.#refuses(args) ? sleep(REFUSAL_MS) : fetch(...args))
    })
    wrapMethod(worker, 'nextJobFromJobData', (original) => async (...args) => {
      const job = await original(...args)
      // A worker that is not running hands its jobs to the caller of getNextJob().
      if (job && worker.isRunning()) this.#held.add(job)
      return job
    })
    wrapMethod(worker, 'processJob', (original) => async (job, token, mayFetch, ...rest) => {
      this.#held.add(job)
      context.noteWork()
      try {
        return await original(job, token, () => !this.#stopped && (mayFetch?.() ?? true), ...rest)
      } finally {
        this.#held.delete(job)
        context.noteWork()
      }
    })
  }

  get size(): number {
    return Math.max(this.#held.size, this.#worker.lockManager?.getActiveJobCount() ?? 0)
  }

  pending(): string {
    if (this.size > 0) return count(this.size, 'job')
    const mayHideJobs = this.#wasRunning && !this.#worker.lockManager
    return mayHideJobs ? 'a job or a reply from Redis' : 'a reply from Redis'
  }

  /** Takes no more jobs, and waits for those that it has. */
  async finish(signal: AbortSignal): Promise<void> {
    await this.stop()
    if (this.#dropsJobs) await this.endBlockingRead()
    // A job that began unseen may need Redis for its result. Once that is back, close() waits for it.
    const isOffline = () => this.#wasRunning && !this.#worker.closing && !isOnline(this.#worker)
    await untilIdle(() => this.size > 0 || this.#isFetching || isOffline(), signal)
  }

  /** Whether `close()` could come between a job and its processor. */
  get #isFetching(): boolean {
    return (
      this.#dropsJobs && this.#fetches.busy() && isReady(connectionsOf(this.#worker).connection)
    )
  }

  /** Takes no more jobs, and goes on with those that it has. */
  async stop(): Promise<void> {
    if (this.#stopped || this.#worker.closing) return
    this.#stopped = true
    // A plain pause() would reconnect when its last job ends, even if the worker has closed by then.
    if (!this.#dropsJobs) await this.#worker.pause(true)
  }

  /** The open read would take one more job, or the wake-up call that another worker needs. */
  async endBlockingRead(): Promise<void> {
    const { blockingConnection } = connectionsOf(this.#worker)
    const client = blockingConnection?._client
    if (this.#worker.closing || !client || !isReady(blockingConnection)) return
    await Promise.allSettled([blockingConnection.disconnect()])
    // close() disconnects it again, for which ioredis would hold the process for 2 s.
    if (this.#dropsJobs) wrapMethod(client, 'disconnect', () => noop)
  }

  #refuses([token, jobId]: unknown[]): boolean {
    // In BullMQ 4 the blocking read has made the job active already, and passes its id.
    return this.#stopped && this.#dropsJobs && !(typeof token === 'string' && jobId)
  }
}
