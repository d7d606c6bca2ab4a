import type { AttachContext, Attachment } from '../../../lifecycle/adapter.js'
import { contain, isPromiseLike, noop } from '../../../lifecycle/async.js'
import {
  InFlight,
  succeedsWithin,
  until,
  untilIdle,
  type VersionCheck,
  versionCheck,
  wrapMethod,
  type Method,
} from '../../kit/index.js'
import { listCounts } from '../counts.js'
import { awaitedAcks, earlyHandlers } from '../unseen.js'
import { PRIVATE_MEMBERS, type Shared, WatchedChannel } from './channel.js'
import type { Channel, Message, Model } from './internals.js'

const LABEL = 'an AMQP connection'

/** The work on one connection, and on those that take its place after a reconnect. */
export class Session {
  readonly #context: AttachContext
  readonly #shared: Shared
  readonly #channels = new Set<WatchedChannel>()
  readonly #queued: () => number
  readonly #awaitsAcks: () => boolean
  readonly #isKnown: VersionCheck
  #hasEarlyHandlers = () => false
  #model: Model | undefined
  #state: 'running' | 'draining' | 'closing' = 'running'

  /** `queued` counts the publishes that have not reached a channel yet. */
  constructor(context: AttachContext, queued = () => 0) {
    this.#context = context
    this.#queued = queued
    this.#isKnown = versionCheck(context, LABEL)
    this.#awaitsAcks = awaitedAcks(() => {
      const all = [...this.#channels].flatMap((one) => one.unacknowledged)
      return { size: all.length, unseen: all.filter(({ isSeen }) => !isSeen).length }
    }, context)
    this.#shared = {
      context,
      handlers: new InFlight('handler', context.noteWork),
      replyHandlers: new InFlight('handler', context.noteWork),
      results: new WeakMap(),
      isDraining: () => this.#state !== 'running',
      isGivenUp: () => this.isClosing,
      expectReplies: (queue) => this.#channels.forEach((one) => one.expectReplies(queue)),
    }
  }

  get isClosing(): boolean {
    return this.#state === 'closing'
  }

  watch(model: Model): void {
    if (model === this.#model) return
    this.#model = model
    const { connection } = model
    const channels = connection.channels.slice(1).flatMap((entry) => entry?.channel ?? [])
    if (channels.some((channel) => channel.consumers?.size > 0)) {
      this.#hasEarlyHandlers = earlyHandlers(this.#context, LABEL, 'before consume()')
    }
    for (const channel of channels) this.#watchChannel(channel)
    wrapMethod(connection, 'freshChannel', (allocate) => (channel, options) => {
      const number = allocate(channel, options)
      this.#watchChannel(channel)
      return number
    })
  }

  /** Returns `handler`, changed to let us see its promise if its caller drops it. */
  reporting(handler: Method): Method {
    return (message: Message) => void this.#shared.results.set(message, handler(message))
  }

  /** `close` is the public close of what the user registered. */
  attachment(close: () => unknown): Attachment {
    return {
      drain: ({ signal }) => this.#finish(false, signal),
      dispose: async ({ signal }) => {
        await this.#finish(false, signal)
        await this.#finish(true, signal)
        await this.#close(close, signal)
      },
      force: async ({ signal }) => {
        const isAnswering = !this.isClosing && !this.#isBusy()
        const closed = this.#close(close, signal)
        // If only a handler is stuck, the broker should get the acknowledgements of the others.
        await succeedsWithin(isAnswering ? this.#context.timeoutMs / 200 : 0, closed)
        contain(close, noop)
        this.#model?.connection.stream.destroy(new Error('The shutdown ran out of time'))
      },
      busy: () => this.#isBusy(),
      check: () => this.#check(),
      pending: () => this.#unfinished() ?? 'a reply from the broker',
    }
  }

  #watchChannel(channel: Channel): void {
    if (!this.#isKnown(channel, PRIVATE_MEMBERS)) return
    const watched = new WatchedChannel(channel, this.#shared)
    this.#channels.add(watched)
    // Before the library's listener, which forgets the publishes.
    channel.prependListener('close', () => {
      this.#channels.delete(watched)
      if (!this.#context.stopping.aborted || this.isClosing) return
      const dropped = listCounts(unsettled([watched]))
      if (dropped) this.#context.cut(dropped)
    })
  }

  /** Cancels the consumers, and waits for their messages. With `all`, for everything else too. */
  #finish(all: boolean, signal: AbortSignal): Promise<void> {
    const { handlers, replyHandlers } = this.#shared
    if (this.#state === 'running') this.#state = 'draining'
    return untilIdle(() => {
      const isConsuming = this.#sum((one) => Number(one.cancel(all))) > 0
      if (this.#hasEarlyHandlers() || this.#awaitsAcks()) return true
      return isConsuming || handlers.busy() || (all && (replyHandlers.busy() || this.#isBusy()))
    }, signal)
  }

  /** Channels first: closing the connection drops what they have not sent yet. */
  async #close(close: () => unknown, signal: AbortSignal): Promise<void> {
    const dropped = this.#unfinished()
    if (dropped && !this.isClosing) this.#context.cut(dropped)
    this.#state = 'closing'
    this.#channels.forEach((one) => one.close())
    await until(() => this.#channels.size === 0, signal)
    contain(close, noop)
    await until(() => this.#model?.connection.expectSocketClose ?? true, signal)
    // The library only ends its own half of the socket.
    this.#model?.connection.stream.destroy()
  }

  async #check(): Promise<boolean> {
    const model = this.#model
    if (!model) return false
    const channel = await new Promise<Channel>((resolve, reject) => {
      const result = model.createChannel((error, made) => (error ? reject(error) : resolve(made)))
      if (isPromiseLike(result)) resolve(result as PromiseLike<Channel>)
    })
    await channel.close(noop)
    return true
  }

  #isBusy(): boolean {
    return this.#queued() + this.#sum((one) => Number(one.isBusy)) > 0
  }

  #unfinished(): string | undefined {
    const { handlers, replyHandlers } = this.#shared
    return listCounts({
      handler: handlers.size + replyHandlers.size,
      ...unsettled([...this.#channels]),
      'unsent message': this.#queued(),
    })
  }

  #sum(count: (channel: WatchedChannel) => number): number {
    return sum([...this.#channels], count)
  }
}

function unsettled(channels: readonly WatchedChannel[]): Record<string, number> {
  return {
    'unacknowledged message': sum(
      channels,
      (one) => one.unacknowledged.filter(({ acks }) => acks).length,
    ),
    'unconfirmed message': sum(channels, (one) => one.unconfirmed),
  }
}

function sum<T>(items: readonly T[], count: (item: T) => number): number {
  return items.reduce((total, item) => total + count(item), 0)
}
