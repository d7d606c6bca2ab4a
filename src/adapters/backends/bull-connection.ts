import type { AttachContext } from '../../lifecycle/adapter.js'
import { abandon, succeedsWithin, wrapMethod } from '../kit/index.js'

/** What BullMQ's workers, queues, event readers and flow producers have in common. */
export interface BullResource {
  close(): unknown
  // Servers and node-redis clients have a close() too.
  listen?: never
  isOpen?: never
}

interface Client {
  readonly status: string
  readonly isCluster?: boolean
  readonly stream?: { destroy?(): void }
  on(event: 'end', listener: () => void): unknown
  ping?(): unknown
  disconnect(): unknown
}

export interface Connection {
  /** A promise, which waits for Redis. */
  readonly client?: unknown
  readonly _client?: Client
  /** Set by the first handshake. */
  readonly redisVersion?: string
  disconnect(): unknown
}

/** The object itself has these up to BullMQ 5. Later, its backend has them. */
interface Connections {
  readonly connection?: Connection
  readonly blockingConnection?: Connection
}

export interface Connected extends Connections {
  readonly opts?: { readonly connection?: unknown }
  closing?: unknown
  getBackend?(): Connections
  /** The FlowProducer of early BullMQ 4 has none. */
  waitUntilReady?(): unknown
  disconnect(): unknown
  close(force?: boolean): unknown
}

/** Time for an object that was only just created to finish its handshake. */
const HANDSHAKE_MS = 200
const DROP_MS = 10

export const connectionsOf = (bull: Connected): Connections => bull.getBackend?.() ?? bull

/** None if its backend is not Redis. */
function clientsOf(bull: Connected): Client[] {
  const { connection, blockingConnection } = connectionsOf(bull)
  return [connection, blockingConnection].flatMap((each) => each?._client ?? [])
}

/** Leaves out a client that the application passed in. A `QueueEvents` uses a copy of that client. */
function ownClientsOf(bull: Connected): Client[] {
  const given = bull.opts?.connection as { connect?: unknown } | undefined
  const isLent = typeof given?.connect === 'function' && !('consumeEvents' in bull)
  return clientsOf(bull).slice(isLent ? 1 : 0)
}

export function isReady(connection: Connection | undefined): boolean {
  const client = connection?._client
  return !client || client.status === 'ready' || (client.status === 'connect' && !!client.isCluster)
}

export function isOnline(bull: Connected): boolean {
  const { connection, blockingConnection } = connectionsOf(bull)
  const isBlockingLost = blockingConnection?._client?.status === 'reconnecting'
  return isReady(connection) && !isBlockingLost
}

export const hasReachedRedis = (bull: Connected): boolean =>
  connectionsOf(bull).connection?.redisVersion !== undefined

/** For an object with no work left. BullMQ's own close would wait for ever while it is offline. */
export async function closeIdle(bull: Connected): Promise<unknown> {
  if (bull.closing) return bull.close()
  const ready = bull.waitUntilReady?.() ?? bull.connection?.client
  const isConnected = await succeedsWithin(HANDSHAKE_MS, ready)
  return isConnected && isOnline(bull) ? bull.close() : drop(bull)
}

/** Closes it without waiting for Redis. A client that it was lent stays open. */
export const closeAtOnce = (bull: Connected): void => abandon(drop(bull))

async function drop(bull: Connected): Promise<void> {
  // While this field is set, close(true) would only wait for an earlier call.
  bull.closing = undefined
  // close(true) ends its clients within a few turns, unless it waits for Redis, as a Queue's does.
  await succeedsWithin(DROP_MS, bull.close(true))
  for (const client of ownClientsOf(bull)) {
    if (client.status !== 'end') abandon(client.disconnect())
    client.stream?.destroy?.()
  }
}

/** A connection that is not ready would queue a PING, and the close would wait for that. */
export function ping(bull: Connected): unknown {
  const { connection } = connectionsOf(bull)
  if (bull.closing || !isReady(connection)) return false
  // A QueueEvents blocks its only connection.
  return 'consumeEvents' in bull ? true : connection?._client?.ping?.()
}

export function failWhenItGivesUp(bull: Connected, context: AttachContext): void {
  const [main] = clientsOf(bull)
  if (!main || !ownClientsOf(bull).includes(main)) return
  let wasAsked = false
  wrapMethod(bull, 'disconnect', (disconnect) => () => ((wasAsked = true), disconnect()))
  main.on('end', () => {
    if (wasAsked || bull.closing || context.stopping.aborted) return
    context.fail(new Error('BullMQ has lost its connection to Redis, and has stopped retrying.'))
  })
}
