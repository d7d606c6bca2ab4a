import { defineAdapter } from '../kit/index.js'
import { consumer } from './kafka/consumer.js'
import { producer } from './kafka/producer.js'

/** A consumer or a producer. The last form is for a test's stub. */
export type KafkaClient = { disconnect(): unknown } & (
  | { commitOffsets(...args: any[]): unknown }
  | { sendBatch(...args: any[]): unknown }
  | { connect?: never; on?: never }
)

/** For a consumer or a producer of kafkajs. */
export const kafka = defineAdapter<KafkaClient>({
  name: 'adapters.kafka',
  stage: 'queue',
  closesWith: ['disconnect'],
  kinds: [consumer, producer],
})
