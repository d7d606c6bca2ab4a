import type { EventEmitter } from 'node:events'
import type { Method } from '../../kit/index.js'

export interface Message {
  readonly fields: {
    readonly consumerTag: string
    readonly deliveryTag: number
    readonly exchange: string
    readonly routingKey: string
  }
}

/** The promise API and the callback API share these. Callbacks are passed, and state is polled. */
export interface Channel extends EventEmitter {
  readonly consumers: Map<string, Method>
  /** Publishes that wait for their confirmation. */
  readonly unconfirmed: readonly unknown[]
  /** Set while a request waits for its answer. */
  readonly reply: unknown
  sendMessage: Method
  registerConsumer: Method
  consume: Method
  ack: Method
  nack: Method
  reject: Method
  ackAll: Method
  nackAll: Method
  recover: Method
  cancel(consumerTag: string, callback: () => void): unknown
  close(callback: () => void): unknown
}

/** What amqplib keeps behind the object that `connect()` gives. */
export interface Connection extends EventEmitter {
  /** The first is the connection's own. A closed one leaves `null`. */
  readonly channels: readonly ({ readonly channel: Channel } | null)[]
  /** True once it has closed, for whatever reason. */
  readonly expectSocketClose: boolean
  readonly stream: { destroy(error?: Error): void }
  freshChannel: Method
}

export interface Model extends EventEmitter {
  readonly connection: Connection
  createChannel(callback: (error: Error | null, channel: Channel) => void): unknown
  close(callback: () => void): unknown
}

export interface RecoveringModel extends EventEmitter {
  readonly _core: { readonly _model: Model | null; _openModel(): Promise<Model> }
  close(callback: () => void): unknown
}

export interface Wrapper {
  readonly _consumers?: { onMessage: Method }[]
  consume: Method
  queueLength(): number
}

export interface Manager extends EventEmitter {
  readonly _channels: Wrapper[]
  readonly _cancelRetriesHandler?: () => void
  readonly connection: Model | undefined
  createChannel(): Wrapper
  close(): unknown
}
