export { amqp, type AmqpConnection } from './amqp.js'
export { kafka, type KafkaConsumer, type KafkaProducer } from './kafka.js'
export { nats, type NatsConnection, type NatsMessages } from './nats.js'
export { sqs, type SqsConsumer } from './sqs.js'
