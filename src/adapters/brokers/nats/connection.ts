import type { AttachContext, Attachment, DisposeContext } from '../../../lifecycle/adapter.js'
import { noop } from '../../../lifecycle/async.js'
import { has, InFlight, type Kind, succeedsWithin, untilIdle, wrapMethod } from '../../kit/index.js'
import { listCounts } from '../counts.js'
import { awaitedAcks, earlyHandlers } from '../unseen.js'
import { hasLoop, hasRunCallback, watchHandlers } from './handlers.js'
import type { Connection, Subscription } from './internals.js'
import { JetStream } from './jetstream.js'

export const connection: Kind<Connection> = {
  label: 'a NATS connection',
  recognises: (thing) => has(thing, 'drain', 'isDraining', 'request', 'subscribe'),
  needs: [
    'options',
    'protocol.connected',
    'protocol.publish',
    'protocol.transport',
    'protocol.subscriptions.all',
    'protocol.subscriptions.getMux',
    'protocol.muxSubscriptions.size',
  ],
  attach,
}

function attach(nc: Connection, context: AttachContext): Attachment {
  const { protocol } = nc
  const handlers = new InFlight('handler', context.noteWork)
  const draining = new InFlight('subscription')
  const jetStream = new JetStream(nc, context)
  const awaitsAcks = awaitedAcks(jetStream.unacknowledged, context)
  const inbox = `${nc.options.inboxPrefix ?? '_INBOX'}.`
  const stopped = new WeakSet<Subscription>()
  let consuming = true
  /** The library drops what is published while it reconnects. */
  let unsent = 0

  const subscriptions = () =>
    protocol.subscriptions.all().filter((sub) => sub !== protocol.subscriptions.getMux())
  const requests = () =>
    Math.max(protocol.muxSubscriptions.size() - jetStream.questions.size, 0) +
    subscriptions().filter((sub) => sub.requestSubject).length

  const hasEarlyHandlers = subscriptions().some(hasRunCallback)
    ? earlyHandlers(context, connection.label, 'before it subscribes')
    : () => false

  function watch(sub: Subscription): Subscription {
    watchHandlers(sub, handlers, context)
    wrapMethod(sub, 'callback', (callback) => (error, message) => {
      if (!error) jetStream.delivered(sub, message.reply)
      return callback(error, message)
    })
    void sub.closed.then(() => jetStream.closed(sub), noop)
    return sub
  }

  /** Other subscriptions bring replies, or key-value reads, which a handler may be waiting for. */
  function bringsWork({ subject, max }: Subscription): boolean {
    return jetStream.bringsWork(subject) ?? !(subject.startsWith(inbox) || max === 1)
  }

  const stop = draining.counting(async (sub: Subscription) => {
    stopped.add(sub)
    if (sub.isClosed()) return
    // Unlike unsubscribe(), drain() keeps the messages that are on their way.
    if (protocol.connected) await sub.drain().catch(noop)
    else sub.unsubscribe()
    if (hasLoop(sub)) await sub.closed
  })

  /** Stops the chosen subscriptions, also those that begin meanwhile, and waits for their work. */
  function finish(isChosen: (sub: Subscription) => boolean, signal: AbortSignal): Promise<void> {
    consuming = false
    return untilIdle(() => {
      for (const sub of subscriptions()) if (!stopped.has(sub) && isChosen(sub)) void stop(sub)
      const isWorking = hasEarlyHandlers() || draining.busy() || handlers.busy()
      return (!nc.isClosed() && awaitsAcks()) || isWorking
    }, signal)
  }

  const drain = ({ signal }: DisposeContext) => finish(bringsWork, signal)

  const unfinished = () =>
    listCounts({
      handler: handlers.size,
      'unacknowledged message': jetStream.unacknowledged().size,
      request: requests(),
      'unsent message': unsent,
    })

  async function close(): Promise<void> {
    const dropped = unfinished()
    if (dropped) context.cut(dropped)
    await nc.close()
  }

  subscriptions().forEach(watch)
  wrapMethod(
    nc,
    'subscribe',
    (subscribe) =>
      (...args) =>
        watch(subscribe(...args)),
  )
  wrapMethod(protocol, 'publish', (publish) => (subject, data, options) => {
    // A loop around fetch() or next() would go on taking work.
    if (!consuming && jetStream.isPullForWork(subject)) return
    publish(subject, data, options)
    unsent = protocol.connected ? 0 : unsent + 1
    jetStream.published(subject, data, options?.reply)
  })
  void nc.closed().then((error) => error && context.fail(error))

  return {
    drain,

    async dispose(disposing) {
      const { signal } = disposing
      await drain(disposing)
      await untilIdle(() => requests() > 0 && protocol.connected, signal)
      await finish((sub) => !sub.requestSubject, signal)
      if (nc.isDraining()) await nc.closed()
      else if (protocol.connected && !nc.isClosed()) await nc.flush()
      await close()
    },

    async force() {
      // close() first waits for the socket's buffer to empty.
      const closed = await succeedsWithin(context.timeoutMs / 200, close())
      if (!closed) protocol.transport.socket?.destroy()
    },

    busy: () => requests() > 0,
    check: () => nc.rtt().then(noop),
    pending: () => unfinished() ?? draining.pending() ?? 'a reply from NATS',
  }
}
