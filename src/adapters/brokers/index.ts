export { amqp, type AmqpConnection } from './amqp.js'
export { kafka, type KafkaClient } from './kafka.js'
export { nats, type NatsConnection, type NatsMessages } from './nats.js'
export { sqs, type SqsConsumer } from './sqs.js'
