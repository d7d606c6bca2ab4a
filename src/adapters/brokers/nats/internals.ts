import type { Method } from '../../kit/index.js'

/** The base class of subscriptions and of JetStream's messages, alike in nats 2 and @nats-io 3. */
export interface Source {
  /** True if the messages go to `callback`, and not to a `for await` loop. */
  readonly noIterator: boolean
  callback: Method
  getProcessed(): number
}

export interface Subscription extends Source {
  readonly subject: string
  readonly protocol: Protocol
  /** After how many messages it ends. */
  readonly max?: number
  /** Set if it only waits for the reply to a request. */
  readonly requestSubject?: string
  /** For a loop, this resolves when the loop has handled its last message. */
  readonly closed: Promise<unknown>
  drain(): Promise<void>
  unsubscribe(): void
  isClosed(): boolean
}

interface Protocol {
  readonly connected: boolean
  readonly transport: { readonly socket?: { destroy(): void } }
  /** The "mux" is the one subscription that gets the replies to most requests. */
  readonly subscriptions: { all(): Subscription[]; getMux(): Subscription | null }
  readonly muxSubscriptions: { size(): number }
  publish(subject: string, data?: unknown, options?: { reply?: string }): void
  /** Tells the server only. The subscription stays open. */
  unsub(sub: Subscription): void
  flush(): Promise<void>
  isClosed(): boolean
}

export interface Connection {
  readonly options: { readonly inboxPrefix?: string }
  readonly protocol: Protocol
  subscribe(subject: string): Subscription
  request(subject: string): Promise<{ data: Uint8Array }>
  flush(): Promise<void>
  rtt(): Promise<number>
  drain(): Promise<void>
  close(): Promise<void>
  closed(): Promise<Error | void>
  isClosed(): boolean
  isDraining(): boolean
}
