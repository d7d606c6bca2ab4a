import type { Connection } from 'amqplib'
import type { Consumer, Producer } from 'kafkajs'
import type { ConsumerMessages, NatsConnection } from 'nats'
import type { Consumer as SqsConsumer } from 'sqs-consumer'
import { adapters } from 'winddown'

declare const nats: NatsConnection | ConsumerMessages
declare const amqp: Connection
declare const kafka: Consumer | Producer
declare const sqs: SqsConsumer

adapters.nats().attach(nats)
adapters.amqp().attach(amqp)
adapters.kafka().attach(kafka)
adapters.sqs().attach(sqs)
