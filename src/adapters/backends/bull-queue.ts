import { defineAdapter, has, InFlight, type Kind } from '../kit/index.js'
import type { BullResource, Connected } from './bull-connection.js'
import { closeAtOnce, closeIdle, failWhenItGivesUp, ping } from './bull-connection.js'

export interface BullQueue extends BullResource {
  // A Worker needs bullWorker().
  isRunning?: never
}

interface Queue extends Connected {
  add?: unknown
  addBulk?: unknown
}

function kind(label: string, ...members: string[]): Kind<Queue> {
  return {
    label,
    recognises: (thing) => has(thing, 'opts', 'close', ...members),
    attach(queue, context) {
      failWhenItGivesUp(queue, context)
      // add() sends nothing in its first turns, so close() would overtake it.
      const adds = new InFlight('add')
      if (queue.add) adds.countCalls(queue, 'add', 'addBulk')
      return {
        async dispose({ signal }) {
          await adds.caughtUp(signal)
          await closeIdle(queue)
        },
        force: () => closeAtOnce(queue),
        busy: adds.busy,
        check: () => ping(queue),
        pending: adds.pending,
      }
    },
  }
}

/** For BullMQ's `Queue`, `QueueEvents` and `FlowProducer`. A shared connection stays open. */
export const bullQueue = defineAdapter<BullQueue>({
  name: 'adapters.bullQueue',
  stage: 'queue',
  closesWith: ['close'],
  kinds: [
    kind('a BullMQ Queue', 'obliterate'),
    kind('a BullMQ QueueEvents', 'consumeEvents'),
    kind('a BullMQ FlowProducer', 'getFlow'),
  ],
})
