import { defineAdapter } from '../kit/index.js'
import { consumer } from './kafka/consumer.js'
import { producer } from './kafka/producer.js'

export interface KafkaConsumer {
  disconnect(): unknown
  run(...args: any[]): unknown
}

export interface KafkaProducer {
  disconnect(): unknown
  sendBatch(...args: any[]): unknown
}

/** For a consumer or a producer of kafkajs. */
export const kafka = defineAdapter<KafkaConsumer | KafkaProducer>({
  name: 'adapters.kafka',
  stage: 'queue',
  closesWith: ['disconnect'],
  kinds: [consumer, producer],
})
