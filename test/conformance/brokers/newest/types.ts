import type { Consumer as StreamConsumer, ConsumerMessages } from '@nats-io/jetstream'
import type { NatsConnection, Subscription } from '@nats-io/transport-node'
import type { AmqpConnectionManager, ChannelWrapper } from 'amqp-connection-manager'
import type { Channel, ChannelModel, RecoveringChannelModel } from 'amqplib'
import type { Worker } from 'bullmq'
import type { Redis } from 'ioredis'
import type { Admin, Consumer, Kafka, Producer } from 'kafkajs'
import type { Server } from 'node:http'
import type { Consumer as SqsConsumer } from 'sqs-consumer'
import { expectTypeOf } from 'expect-type'
import { type Adapter, adapters } from 'winddown'

interface Objects {
  connection: NatsConnection
  messages: ConsumerMessages
  subscription: Subscription
  streamConsumer: StreamConsumer
  model: ChannelModel
  recovering: RecoveringChannelModel
  manager: AmqpConnectionManager
  channel: Channel
  wrapper: ChannelWrapper
  kafka: Kafka
  consumer: Consumer
  producer: Producer
  admin: Admin
  sqs: SqsConsumer
  unawaited: Promise<ChannelModel>
  worker: Worker
  redis: Redis
  server: Server
  cronJob: { start(): void; stop(): void }
  drainStub: { drain(): void }
  closeStub: { close(): void }
  disconnectStub: { disconnect(): void }
  stopStub: { stop(): void }
}

declare function taken<T>(adapter: Adapter<T>): {
  [K in keyof Objects]: Objects[K] extends T ? K : never
}[keyof Objects]

expectTypeOf(taken(adapters.nats())).toEqualTypeOf<'connection' | 'messages' | 'drainStub'>()
expectTypeOf(taken(adapters.amqp())).toEqualTypeOf<
  'model' | 'recovering' | 'manager' | 'closeStub'
>()
expectTypeOf(taken(adapters.kafka())).toEqualTypeOf<'consumer' | 'producer' | 'disconnectStub'>()
expectTypeOf(taken(adapters.sqs())).toEqualTypeOf<'sqs' | 'stopStub'>()
