import type { AttachContext, Attachment } from '../../../lifecycle/adapter.js'
import { noop } from '../../../lifecycle/async.js'
import { abandon, has, type Kind, succeedsWithin, untilIdle, wrapMethod } from '../../kit/index.js'
import { listCounts } from '../counts.js'
import { awaitedAcks } from '../unseen.js'
import type { Connection, Subscription } from './internals.js'
import { JetStream } from './jetstream.js'
import { LABEL, Subscriptions } from './subscriptions.js'

export const connection: Kind<Connection> = {
  label: LABEL,
  recognises: (thing) => has(thing, 'drain', 'isDraining', 'request', 'subscribe'),
  needs: [
    'options',
    'protocol.connected',
    'protocol.flush',
    'protocol.publish',
    'protocol.transport',
    'protocol.unsub',
    'protocol.subscriptions.all',
    'protocol.subscriptions.getMux',
    'protocol.muxSubscriptions.size',
  ],
  attach,
}

function attach(nc: Connection, context: AttachContext): Attachment {
  const { protocol } = nc
  const jetStream = new JetStream(nc, context)
  const subscriptions = new Subscriptions(nc, jetStream, context)
  const awaitsAcks = awaitedAcks(jetStream.unacknowledged, context)
  let isConsuming = true
  /** The library drops what is published while it reconnects. */
  let unsent = 0

  wrapMethod(protocol, 'publish', (publish) => (subject, data, options) => {
    // A loop around fetch() or next() would go on taking work.
    if (!isConsuming && jetStream.isPullForWork(subject)) return
    publish(subject, data, options)
    unsent = protocol.connected ? 0 : unsent + 1
    jetStream.published(subject, data, options?.reply)
  })
  void nc.closed().then((error) => error && context.fail(error))

  function requests(): number {
    const shared = Math.max(protocol.muxSubscriptions.size() - jetStream.questions.size, 0)
    return shared + subscriptions.all().filter((sub) => sub.requestSubject).length
  }

  /** Stops the chosen subscriptions, also those that begin meanwhile, and waits for their work. */
  function finish(isChosen: (sub: Subscription) => boolean, signal: AbortSignal): Promise<void> {
    isConsuming = false
    return untilIdle(() => {
      subscriptions.stop(isChosen, signal)
      return (!nc.isClosed() && awaitsAcks()) || subscriptions.isWorking
    }, signal)
  }

  const unfinished = () =>
    listCounts({
      handler: subscriptions.handlers.size,
      'unacknowledged message': jetStream.unacknowledged().size,
      request: requests(),
      'unsent message': unsent,
    })

  function close(): Promise<void> {
    const dropped = unfinished()
    if (dropped) context.cut(dropped)
    return nc.close()
  }

  return {
    drain: ({ signal }) => finish(subscriptions.bringsWork, signal),

    async dispose({ signal }) {
      await finish(subscriptions.bringsWork, signal)
      await untilIdle(() => requests() > 0 && protocol.connected, signal)
      await finish((sub) => !sub.requestSubject, signal)
      if (nc.isDraining()) await nc.closed()
      else if (protocol.connected && !nc.isClosed()) await nc.flush()
      await close()
    },

    async force() {
      // JetStream in nats 2 stops its timers only if its subscription was being drained.
      for (const sub of subscriptions.all()) abandon(sub.drain())
      // close() first waits for the socket's buffer to empty.
      const isClosed = await succeedsWithin(context.timeoutMs / 200, close())
      if (!isClosed) protocol.transport.socket?.destroy()
    },

    busy: () => requests() > 0,
    check: () => nc.rtt().then(noop),
    pending: () => unfinished() ?? subscriptions.ending.pending() ?? 'a reply from NATS',
  }
}
