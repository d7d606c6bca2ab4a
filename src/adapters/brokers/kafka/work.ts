import type { AttachContext } from '../../../lifecycle/adapter.js'
import { InFlight, type Method } from '../../kit/index.js'
import { listCounts } from '../counts.js'
import { type Consumer, keyOf, on } from './events.js'

/** What a consumer is handling. */
export interface Work {
  /** Whether `stop()` would do harm while a handler runs. */
  readonly needsRunning: boolean
  pending(): string | undefined
  /** Lets as little new work begin as the library allows. */
  slowDown(): void
}

export interface RunConfig {
  readonly autoCommit?: boolean
  readonly eachBatchAutoResolve?: boolean
  readonly eachMessage?: Method
  readonly eachBatch?: Method
}

/** For a consumer whose `run()` we saw: counts the calls of its handler. */
export function wrapHandlers(
  config: RunConfig,
  context: AttachContext,
  hooks: { onBegin(key: string): void; onEnd(): Promise<void> | undefined },
): Work & { config: RunConfig } {
  const { eachMessage, eachBatch, autoCommit = true, eachBatchAutoResolve = true } = config
  const handlers = new InFlight(eachMessage ? 'message' : 'handler', context.noteWork)
  let hurryAt = Infinity

  const counted = (handler: Method) => async (payload: any) => {
    hooks.onBegin(keyOf(payload.batch ?? payload))
    handlers.begin()
    try {
      await handler(payload)
    } finally {
      handlers.end()
      // If a shutdown is waiting to call stop(), this holds the partition back until then.
      await hooks.onEnd()
    }
  }

  /** kafkajs would commit the whole batch, also when the handler has left early as it was told. */
  async function handleBatch(payload: any): Promise<void> {
    let wasToldToLeave = false
    function isRunning(): boolean {
      wasToldToLeave ||= hurryAt === Infinity ? !payload.isRunning() : performance.now() >= hurryAt
      return !wasToldToLeave
    }
    await eachBatch!({ ...payload, isRunning })
    if (eachBatchAutoResolve && !wasToldToLeave) payload.resolveOffset(payload.batch.lastOffset())
  }

  return {
    config: {
      ...config,
      eachMessage: eachMessage && counted(eachMessage),
      eachBatch: eachBatch && counted(handleBatch),
      eachBatchAutoResolve: false,
    },
    needsRunning: !autoCommit,
    pending: handlers.pending,
    slowDown() {
      // A handler that resolves no offsets itself would have its whole batch repeated.
      const graceMs = eachBatchAutoResolve ? context.timeoutMs / 3 : 0
      hurryAt = Math.min(hurryAt, performance.now() + graceMs)
    },
  }
}

/** For a consumer that was running already: follows its batches through its events. */
export function followBatches(
  consumer: Consumer,
  context: AttachContext,
  hooks: { onBegin(key: string): void; onEnd(): unknown },
): Work {
  /** From the partition to its topic. */
  const batches = new Map<string, string>()
  const brokersWithWork = new Set<string | undefined>()
  let slowing = false
  const pause = (topic: string) => consumer.pause([{ topic }])

  on(consumer, 'START_BATCH_PROCESS', (batch) => {
    context.noteWork()
    hooks.onBegin(keyOf(batch))
    batches.set(keyOf(batch), batch.topic)
    if (slowing) pause(batch.topic)
  })
  on(consumer, 'END_BATCH_PROCESS', (batch) => {
    context.noteWork()
    batches.delete(keyOf(batch))
    hooks.onEnd()
  })
  // A batch that throws has no end event. But a broker is asked again only after its batches.
  on(consumer, 'FETCH', ({ nodeId }) => brokersWithWork.add(nodeId))
  on(consumer, 'FETCH_START', ({ nodeId }) => {
    brokersWithWork.delete(nodeId)
    if (brokersWithWork.size === 0) batches.clear()
  })
  on(consumer, 'STOP', () => batches.clear())

  return {
    needsRunning: true,
    pending: () => listCounts({ 'running partition': batches.size }),
    slowDown() {
      // `eachMessage` then leaves its batch after the message in hand.
      if (!slowing) new Set(batches.values()).forEach(pause)
      slowing = true
    },
  }
}
