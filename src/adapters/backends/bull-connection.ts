import { abandon, succeedsWithin } from '../waiting.js'

/** What BullMQ's workers, queues, event readers and flow producers have in common. */
export interface BullResource {
  close(): unknown
  waitUntilReady?(): unknown
  disconnect?(): unknown
  getBackend?(): { close(force: boolean): unknown; disconnectBlocking(): unknown }
  readonly opts?: { readonly connection?: unknown }
  // Servers and node-redis clients have a close() too.
  listen?: never
  isOpen?: never
}

/** Time for a resource that was only just created to finish its handshake. */
const HANDSHAKE_MS = 200

/** A resource that never reached Redis has nothing to finish, and BullMQ would wait for ever. */
export function hasReachedRedis(resource: BullResource): Promise<boolean> {
  return succeedsWithin(HANDSHAKE_MS, resource.waitUntilReady?.())
}

/** BullMQ's own `disconnect()` would also end a client that it was only lent. */
export function dropOwnConnection(resource: BullResource): void {
  const connection = resource.opts?.connection as { connect?: unknown } | undefined
  const shared = typeof connection?.connect === 'function'
  if (!shared) abandon(resource.disconnect?.())
}
