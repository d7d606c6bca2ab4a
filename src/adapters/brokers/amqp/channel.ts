import type { AttachContext } from '../../../lifecycle/adapter.js'
import { contain, isPromiseLike, noop } from '../../../lifecycle/async.js'
import { type InFlight, wrapMethod, type Method } from '../../kit/index.js'
import type { Channel, Message } from './internals.js'

interface Consumer {
  /** Unknown for one that began before the attach, until its messages show it. */
  queue?: string
  acks?: boolean
  firstDeliveryAt?: number
  /** Its handler returns a promise, which shows when it has ended. */
  isSeen?: boolean
  /** It gets replies, which handlers may be waiting for. So it is the last to be cancelled. */
  replies?: boolean
  cancelled?: boolean
}

/** What the channels of one connection share. */
export interface Shared {
  readonly context: AttachContext
  readonly handlers: InFlight
  readonly replyHandlers: InFlight
  /** What a message's handler returned, if a library in between has dropped it. */
  readonly results: WeakMap<Message, unknown>
  readonly isDraining: () => boolean
  readonly isGivenUp: () => boolean
  readonly expectReplies: (queue: string) => void
}

/** What `WatchedChannel` relies on. A connection may have no channel yet when it is attached. */
export const PRIVATE_MEMBERS = [
  'consumers',
  'registerConsumer',
  'reply',
  'sendMessage',
  'unconfirmed',
]

/** Follows the messages of one channel, from their delivery to their acknowledgement. */
export class WatchedChannel {
  readonly #channel: Channel
  readonly #shared: Shared
  readonly #consumers = new WeakMap<Method, Consumer>()
  /** By delivery tag, in rising order. */
  readonly #unacknowledged = new Map<number, Consumer>()

  constructor(channel: Channel, shared: Shared) {
    this.#channel = channel
    this.#shared = shared
    const adopt = (handler: Method) =>
      this.#consumers.has(handler) ? handler : this.#watch(handler, {})
    for (const [tag, handler] of channel.consumers) channel.consumers.set(tag, adopt(handler))
    wrapMethod(
      channel,
      'registerConsumer',
      (register) => (tag, handler) => register(tag, adopt(handler)),
    )
    wrapMethod(channel, 'consume', (consume) => (queue, handler, options, ...rest) => {
      const consumer = { queue, acks: !options?.noAck, replies: shared.isDraining() }
      return consume(queue, this.#watch(handler, consumer), options, ...rest)
    })
    wrapMethod(channel, 'sendMessage', (send) => (fields, properties, content) => {
      if (properties.replyTo) shared.expectReplies(properties.replyTo)
      return send(fields, properties, content)
    })
    this.#onAck(['ack', 'nack'], (message, allUpTo) => this.#settle(message, allUpTo))
    this.#onAck(['reject'], (message) => this.#settle(message, false))
    this.#onAck(['ackAll', 'nackAll', 'recover'], () => this.#unacknowledged.clear())
  }

  get unconfirmed(): number {
    return this.#channel.unconfirmed.filter((callback) => callback !== null).length
  }

  get isBusy(): boolean {
    return this.#channel.unconfirmed.length > 0 || Boolean(this.#channel.reply)
  }

  /** The consumer of each message that waits, or may wait, for its acknowledgement. */
  get unacknowledged(): Consumer[] {
    return [...this.#unacknowledged.values()].filter((consumer) => this.#mayAck(consumer))
  }

  expectReplies(queue: string): void {
    for (const [, consumer] of this.#active()) if (consumer.queue === queue) consumer.replies = true
  }

  /** Cancels the consumers, and says if any is left. Messages come until the broker confirms. */
  cancel(alsoReplies: boolean): boolean {
    const chosen = this.#active().filter(([, consumer]) => alsoReplies || !consumer.replies)
    for (const [tag, consumer] of chosen) {
      if (!consumer.cancelled) contain(() => this.#channel.cancel(tag, noop), noop)
      consumer.cancelled = true
    }
    return chosen.length > 0
  }

  close(): void {
    // If it is closing already, the promise API rejects and the callback API throws.
    contain(() => this.#channel.close(noop), noop)
  }

  #active(): [string, Consumer][] {
    return [...this.#channel.consumers].map(([tag, handler]) => [
      tag,
      this.#consumers.get(handler)!,
    ])
  }

  #watch(handler: Method, consumer: Consumer): Method {
    const { handlers, replyHandlers, results } = this.#shared
    const handle = (message: Message) => {
      const result = handler(message) ?? results.get(message)
      consumer.isSeen = isPromiseLike(result)
      if (consumer.acks !== undefined || !consumer.isSeen) return result
      // It has ended, and has never acknowledged anything: a sign of noAck.
      return Promise.resolve(result).finally(() => {
        if (!consumer.acks) this.#unacknowledged.delete(message.fields.deliveryTag)
      })
    }
    const [handleWork, handleReply] = [handlers.counting(handle), replyHandlers.counting(handle)]
    const watched = (message: Message | null) => {
      // The broker has cancelled the consumer.
      if (!message) return handler(message)
      this.#delivered(message, consumer)
      return consumer.replies ? handleReply(message) : handleWork(message)
    }
    this.#consumers.set(watched, consumer)
    return watched
  }

  #delivered({ fields }: Message, consumer: Consumer): void {
    if (fields.exchange === '') consumer.queue ??= fields.routingKey.replace(DIRECT_REPLY, '$1')
    consumer.firstDeliveryAt ??= performance.now()
    if (this.#mayAck(consumer)) this.#unacknowledged.set(fields.deliveryTag, consumer)
    else if (consumer.acks === undefined) this.#assumeNoAck(consumer)
  }

  #assumeNoAck(consumer: Consumer): void {
    consumer.acks = false
    for (const [tag, owner] of this.#unacknowledged)
      if (owner === consumer) this.#unacknowledged.delete(tag)
  }

  /**
   * amqplib keeps no record of `noAck`. A consumer that began before the attach is taken to use it
   * if it acknowledges nothing for a third of the deadline.
   */
  #mayAck({ acks, firstDeliveryAt = 0 }: Consumer): boolean {
    return acks ?? performance.now() - firstDeliveryAt < this.#shared.context.timeoutMs / 3
  }

  #onAck(methods: readonly (keyof Channel)[], settle: Method): void {
    for (const method of methods) {
      wrapMethod(this.#channel, method, (original) => (...args) => {
        // The channel is closed, and a throw here would crash the rest of the shutdown.
        if (this.#shared.isGivenUp()) return undefined
        const result = original(...args)
        settle(...args)
        this.#shared.context.noteWork()
        return result
      })
    }
  }

  #settle({ fields }: Message, allUpTo: boolean): void {
    const consumer = this.#consumers.get(this.#channel.consumers.get(fields.consumerTag)!)
    if (consumer) consumer.acks = true
    for (const tag of allUpTo ? this.#unacknowledged.keys() : [fields.deliveryTag]) {
      if (tag > fields.deliveryTag) break
      this.#unacknowledged.delete(tag)
    }
  }
}

/** RabbitMQ adds a suffix to the name of its direct reply queue. */
const DIRECT_REPLY = /^(amq\.rabbitmq\.reply-to)\..*/
