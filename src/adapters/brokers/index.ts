export { nats, type NatsConnection, type NatsMessages } from './nats.js'
export { sqs, type SqsConsumer } from './sqs.js'
