import type { AttachContext } from '../../../lifecycle/adapter.js'
import { noop } from '../../../lifecycle/async.js'
import {
  abandon,
  InFlight,
  until,
  type VersionCheck,
  versionCheck,
  wrapMethod,
} from '../../kit/index.js'
import { earlyHandlers } from '../unseen.js'
import { hasLoop, hasRunCallback, watchHandlers } from './handlers.js'
import type { Connection, Subscription } from './internals.js'
import type { JetStream } from './jetstream.js'

export const LABEL = 'a NATS connection'

/** The subscriptions of one connection, and the handlers that they run. */
export class Subscriptions {
  readonly handlers: InFlight
  readonly ending = new InFlight('subscription')
  readonly #nc: Connection
  readonly #jetStream: JetStream
  readonly #context: AttachContext
  readonly #stopped = new WeakSet<Subscription>()
  readonly #hasEarlyHandlers: (() => boolean) | undefined
  readonly #isKnown: VersionCheck

  constructor(nc: Connection, jetStream: JetStream, context: AttachContext) {
    this.#nc = nc
    this.#jetStream = jetStream
    this.#context = context
    this.#isKnown = versionCheck(context, LABEL)
    this.handlers = new InFlight('handler', context.noteWork)
    if (this.all().some(hasRunCallback)) {
      this.#hasEarlyHandlers = earlyHandlers(context, LABEL, 'before it subscribes')
    }
    for (const sub of this.all()) this.#watch(sub)
    wrapMethod(
      nc,
      'subscribe',
      (subscribe) =>
        (...args) =>
          this.#watch(subscribe(...args)),
    )
  }

  get isWorking(): boolean {
    return this.#hasEarlyHandlers?.() || this.ending.busy() || this.handlers.busy()
  }

  all(): Subscription[] {
    const { subscriptions } = this.#nc.protocol
    return subscriptions.all().filter((sub) => sub !== subscriptions.getMux())
  }

  /** The others bring replies, or key-value reads, which a handler may be waiting for. */
  readonly bringsWork = ({ subject, max }: Subscription): boolean => {
    const inbox = `${this.#nc.options.inboxPrefix ?? '_INBOX'}.`
    return this.#jetStream.bringsWork(subject) ?? !(subject.startsWith(inbox) || max === 1)
  }

  stop(isChosen: (sub: Subscription) => boolean, signal: AbortSignal): void {
    for (const sub of this.all()) {
      if (this.#stopped.has(sub) || sub.isClosed() || !isChosen(sub)) continue
      this.#stopped.add(sub)
      this.ending.begin()
      abandon(this.#end(sub, signal).finally(this.ending.end))
    }
  }

  /** Unlike `unsubscribe()`, this keeps the messages that are on their way. */
  async #end(sub: Subscription, signal: AbortSignal): Promise<void> {
    const { protocol } = this.#nc
    protocol.unsub(sub)
    await this.#ask(() => protocol.flush())
    // When a JetStream subscription of nats 2 closes, its loop drops what it has not begun.
    const isSettled = () =>
      sub.isClosed() || protocol.isClosed() || !this.#jetStream.isInWork(sub.subject)
    await until(isSettled, signal).catch(noop)
    // JetStream ends its loop only if the subscription was drained.
    await this.#ask(() => sub.drain())
    if (!sub.isClosed()) sub.unsubscribe()
    if (hasLoop(sub)) await sub.closed
  }

  /** Waits for an answer from the server, as long as one can come. */
  async #ask(question: () => Promise<void>): Promise<void> {
    const nc = this.#nc
    if (!nc.protocol.connected || nc.isClosed()) return
    await Promise.race([question(), nc.closed()]).catch(noop)
  }

  #watch(sub: Subscription): Subscription {
    if (!this.#isKnown(sub, ['noIterator', 'callback', 'push'])) return sub
    watchHandlers(sub, this.handlers, this.#context)
    wrapMethod(sub, 'callback', (callback) => (error, message) => {
      if (!error) this.#jetStream.delivered(sub, message.reply)
      return callback(error, message)
    })
    void sub.closed.then(() => this.#jetStream.closed(sub), noop)
    return sub
  }
}
