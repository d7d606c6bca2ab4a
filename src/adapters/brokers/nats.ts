import { defineAdapter } from '../kit/index.js'
import { connection } from './nats/connection.js'
import { messages } from './nats/messages.js'

export interface NatsConnection {
  drain(): unknown
  // A subscription has drain() too. Its connection closes it.
  unsubscribe?: never
}

/** What JetStream's `consume()` resolves with. */
export interface NatsMessages {
  close(): unknown
  getPending(): number
}

/** For a NATS connection, and for the messages of a JetStream consumer. */
export const nats = defineAdapter<NatsConnection | NatsMessages>({
  name: 'adapters.nats',
  stage: 'queue',
  closesWith: ['drain', 'close'],
  kinds: [connection, messages],
})
