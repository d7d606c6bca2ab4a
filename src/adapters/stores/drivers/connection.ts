import type { Socket } from 'node:net'
import { noop } from '../../../lifecycle/async.js'
import type { Work } from '../store.js'

/** One connection of pg or mysql2. Another driver's has none of these members. */
export interface Connection {
  /** pg */
  readonly connection?: { readonly stream?: Socket }
  readonly readyForQuery?: boolean
  /** mysql2 */
  readonly stream?: Socket
  on?(event: 'error', listener: (error: Error) => void): unknown
  listenerCount?(event: 'notification'): number
}

function socketOf(connection: Connection): Socket | undefined {
  return connection.connection?.stream ?? connection.stream
}

export function forcedError(): Error {
  return new Error('The operation was interrupted: its database client was closed by force.')
}

/** Rejects what is running on a connection. The server rolls its transaction back. */
export function sever(connection: Connection): void {
  connection.on?.('error', noop)
  socketOf(connection)?.destroy(forcedError())
}

/** Runs a library's close, but does not wait for the server to hang up: a frozen one never does. */
export async function hangUp(connections: Connection[], close: () => unknown): Promise<void> {
  const sockets = connections.flatMap((connection) => socketOf(connection) ?? [])
  for (const socket of sockets) socket.once('finish', () => socket.destroy())
  await close()
  for (const socket of sockets) socket.destroySoon?.()
}

/** For a pool that lends a connection for just one query or transaction, or else for LISTEN. */
export function workOf(inUse: readonly Connection[], waiting: number): Work {
  const held = inUse.filter(
    (one) => one.readyForQuery && one.listenerCount?.('notification'),
  ).length
  return { running: inUse.length - held, waiting, held }
}

interface Driver {
  /** pg */
  Client?: new (...args: unknown[]) => Connection
  /** mysql2 */
  createConnection?(...args: unknown[]): Connection
}

/**
 * The open connections that `owner` makes from now on with the driver in its `field`. A pool does
 * not list one that is still connecting, and a frozen server would keep that open for ever.
 */
export function watchDriver(owner: object, field: string): Set<Connection> {
  const open = new Set<Connection>()
  function watch(connection: Connection): Connection {
    if (socketOf(connection)?.once('close', () => open.delete(connection))) open.add(connection)
    return connection
  }
  const watching: ProxyHandler<any> = {
    construct: (target, args) => watch(Reflect.construct(target, args)),
    apply: (target, self, args) => watch(Reflect.apply(target, self, args)),
  }
  const driver: Driver | undefined = Reflect.get(owner, field)
  const name = (['createConnection', 'Client'] as const).find((one) => driver?.[one])
  // The driver's module is shared, so only this owner's view of it changes.
  if (driver && name) {
    const value = new Proxy(driver[name], watching)
    Reflect.set(owner, field, Object.create(driver, { [name]: { value } }))
  }
  return open
}
