import { noop } from '../../../lifecycle/async.js'
import type { Store, Work } from '../store.js'
import { type Connection, forcedError, hangUp, sever } from './connection.js'

/** A flag of the server's status, which comes with each reply. */
const IN_TRANSACTION = 1

type Callback<T = unknown> = (error?: Error | null, result?: T) => void

interface Queue<T> {
  readonly length: number
  toArray(): T[]
  shift(): T | undefined
}

export interface MysqlConnection extends Connection {
  readonly _command: unknown
  readonly _commands: Queue<unknown>
  readonly _closing?: boolean
  /** Why it was lost, if it was. */
  readonly _fatalError: Error | null
  readonly _protocolError: Error | null
  query(sql: string, callback: Callback<{ serverStatus: number }>): unknown
  end(callback: Callback): unknown
}

export interface MysqlPool {
  readonly _allConnections: Queue<MysqlConnection>
  readonly _freeConnections: Queue<MysqlConnection>
  readonly _connectionQueue: Queue<Callback>
  readonly _closed: boolean
  end(callback: Callback): unknown
}

export interface MysqlCluster {
  readonly _nodes: Record<string, { readonly pool: MysqlPool }>
}

export const CONNECTION_FIELDS = ['_command', '_commands.length', 'stream']
export const POOL_FIELDS = [
  '_allConnections.toArray',
  '_freeConnections.toArray',
  '_connectionQueue.shift',
  '_closed',
]

export function promised<T>(call: (callback: Callback<T>) => unknown): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    call((error, result) => (error ? reject(error) : resolve(result)))
  })
}

export function isOpen(connection: MysqlConnection): boolean {
  return !connection._closing && !connection.stream?.destroyed
}

export function isQuerying(connection: MysqlConnection): boolean {
  return isOpen(connection) && Boolean(connection._command)
}

export async function inTransaction(connection: MysqlConnection): Promise<boolean> {
  // A query would wait behind a health check, and the close deals with that.
  if (!isOpen(connection) || isQuerying(connection)) return false
  const reply = await promised<{ serverStatus: number }>((done) =>
    connection.query('do 0', done),
  ).catch(noop)
  return Boolean(reply && reply.serverStatus & IN_TRANSACTION)
}

export function poolsOf(cluster: MysqlCluster): MysqlPool[] {
  return Object.values(cluster._nodes).map(({ pool }) => pool)
}

/** `close` is the library's own, for whatever owns the pools. */
export function mysqlPools(pools: () => MysqlPool[], close: () => unknown): Omit<Store, 'ping'> {
  const connections = () => pools().flatMap((pool) => pool._allConnections.toArray())
  return {
    work: () => pools().map(workIn),
    inTransaction: async () =>
      (await Promise.all(pools().flatMap(lentBy).map(inTransaction))).includes(true),
    close: () => hangUp(connections(), close),
    force() {
      const all = connections()
      for (const pool of pools()) {
        const queue = pool._connectionQueue
        while (queue.length > 0) process.nextTick(queue.shift()!, forcedError())
        if (!pool._closed) pool.end(noop)
      }
      all.forEach(sever)
    },
  }
}

/** The pool's events would miss connections that are being opened or destroyed. */
function lentBy(pool: MysqlPool): MysqlConnection[] {
  const free = new Set(pool._freeConnections.toArray())
  return pool._allConnections.toArray().filter((one) => isOpen(one) && !free.has(one))
}

function workIn(pool: MysqlPool): Work {
  const lent = lentBy(pool)
  const running = lent.filter(isQuerying).length
  const waiting = pool._closed ? 0 : pool._connectionQueue.length
  return { running, waiting, held: lent.length - running }
}
