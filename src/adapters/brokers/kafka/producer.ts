import type { AttachContext, Attachment } from '../../../lifecycle/adapter.js'
import { abandon, has, InFlight, type Kind, untilIdle, wrapMethod } from '../../kit/index.js'
import { listCounts } from '../counts.js'

interface Producer {
  connect(): Promise<void>
  disconnect(): Promise<void>
  send(): Promise<unknown>
  sendBatch(batch: object): Promise<unknown>
  transaction(): Promise<Transaction>
}

interface Transaction {
  commit(): Promise<void>
  abort(): Promise<void>
}

export const producer: Kind<Producer> = {
  label: 'a kafkajs producer',
  recognises: (thing) => has(thing, 'sendBatch', 'isIdempotent', 'transaction', 'events'),
  attach,
}

function attach(client: Producer, context: AttachContext): Attachment {
  const sends = new InFlight('send')
  // A producer has one at a time.
  let transaction: Transaction | undefined

  sends.countCalls(client, 'send', 'sendBatch')
  wrapMethod(client, 'transaction', (begin) =>
    sends.counting(async () => {
      const begun: Transaction = (transaction = await begin())
      for (const method of ['commit', 'abort'] as const) {
        wrapMethod(begun, method, (end) =>
          sends.counting(() => {
            if (transaction === begun) transaction = undefined
            return end()
          }),
        )
      }
      return begun
    }),
  )

  const unfinished = () => listCounts({ send: sends.size, transaction: transaction ? 1 : 0 })
  const busy = () => unfinished() !== undefined

  return {
    async dispose({ signal }) {
      // disconnect() does not wait for a send that is still looking up its topic, or will retry.
      await untilIdle(busy, signal)
      await client.disconnect()
    },
    force() {
      if (busy()) context.cut(unfinished()!)
      abandon(client.disconnect())
    },
    busy,
    // kafkajs has no ping. This does nothing while a broker is connected, and fails if none can be.
    check: () => client.connect(),
    pending: () => unfinished() ?? 'a reply from Kafka',
  }
}
