import type { Adapter } from '../../lifecycle/adapter.js'
import { type BullResource, dropOwnConnection, hasReachedRedis } from './bull-connection.js'
import { requireMethod } from '../methods.js'
import { abandon } from '../waiting.js'

export interface BullQueue extends BullResource {
  // A Worker needs bullWorker().
  isRunning?: never
}

/** For BullMQ's `Queue`, `QueueEvents` and `FlowProducer`. A shared connection stays open. */
export function bullQueue(): Adapter<BullQueue> {
  return {
    stage: 'queue',
    attach(queue, context) {
      requireMethod('bullQueue', queue, ['close'], context)
      if (!queue.waitUntilReady) return { dispose: () => queue.close() }

      // Unlike QueueEvents.close(), the backend's does not wait for a first connection.
      const closeBackend = () => abandon(queue.getBackend?.().close(true))
      return {
        async dispose() {
          if (await hasReachedRedis(queue)) return queue.close()
          abandon(queue.close())
          closeBackend()
        },
        force() {
          dropOwnConnection(queue)
          closeBackend()
        },
      }
    },
  }
}
