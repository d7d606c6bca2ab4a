import type { Connection } from 'amqplib'
import type { Consumer, Producer } from 'kafkajs'
import type { ConsumerMessages, NatsConnection } from 'nats'
import type { Consumer as SqsConsumer } from 'sqs-consumer'
import { adapters } from 'winddown'

declare function a<T>(): T

adapters.nats().attach(a<NatsConnection>())
adapters.nats().attach(a<ConsumerMessages>())
adapters.amqp().attach(a<Connection>())
adapters.kafka().attach(a<Consumer>())
adapters.kafka().attach(a<Producer>())
adapters.sqs().attach(a<SqsConsumer>())
