import type { AttachContext, Attachment } from '../../lifecycle/adapter.js'
import { defineAdapter, has, type Kind, needsOf } from '../kit/index.js'
import { hangUp, sever } from './drivers/connection.js'
import * as driver from './drivers/mysql2.js'
import { attachStore } from './store.js'

export interface MysqlClient {
  end(...args: never[]): unknown
  // Streams, ioredis, pg and postgres.js have an end() too.
  write?: never
  quit?: never
  totalCount?: never
  escapeLiteral?: never
  unsafe?: never
}

interface Queryable {
  query(sql: string, callback: (error?: Error | null) => void): unknown
  end(callback: (error?: Error | null) => void): unknown
}

type Lent = Queryable & { release(): void }

interface Cluster extends driver.MysqlCluster, Queryable {
  getConnection(callback: (error?: Error | null, connection?: Lent) => void): unknown
}

const ping = (client: Queryable) => driver.promised((done) => client.query('select 1', done))
const end = (client: Queryable) => driver.promised((done) => client.end(done))

// The older mysql package is recognised too. It has other private fields, so it gets a warning.
const pool: Kind<driver.MysqlPool & Queryable> = {
  label: 'a mysql2 pool',
  recognises: (thing) => has(thing, 'getConnection', 'releaseConnection', 'config'),
  needs: driver.POOL_FIELDS,
  close: end,
  attach(instance, context) {
    const store = driver.mysqlPools(
      () => [instance],
      () => instance._closed || end(instance),
    )
    return attachStore({ ...store, ping: () => ping(instance) }, context)
  },
}

const cluster: Kind<Cluster> = {
  label: 'a mysql2 pool cluster',
  recognises: (thing) =>
    has(thing, 'getConnection', 'of', 'add', 'end') && !('poolCluster' in thing),
  // `_serviceableNodeIds` only rules out a cluster of the older mysql package, whose pools differ.
  needs: ['_nodes', '_serviceableNodeIds'],
  close: end,
  attach(instance, context) {
    const store = driver.mysqlPools(
      () => driver.poolsOf(instance),
      () => end(instance),
    )
    async function pingOne(): Promise<void> {
      const lent = (await driver.promised<Lent>((done) => instance.getConnection(done)))!
      await ping(lent).finally(() => lent.release())
    }
    return attachStore({ ...store, ping: pingOne }, context)
  },
}

const connection: Kind<driver.MysqlConnection & Queryable> = {
  label: 'a mysql2 connection',
  recognises: (thing) =>
    has(thing, 'beginTransaction', 'changeUser', 'config') && !('Promise' in thing),
  needs: driver.CONNECTION_FIELDS,
  close: end,
  attach: attachConnection,
}

function attachConnection(
  instance: driver.MysqlConnection & Queryable,
  context: AttachContext,
): Attachment {
  // Unlike a pool, a connection never connects again. It emits no error if a query took it.
  const died = (error: Error | null) => error && !context.stopping.aborted && context.fail(error)
  instance.on?.('error', died)
  instance.stream?.once('close', () => died(instance._fatalError ?? instance._protocolError))

  const querying = () => [{ running: 1, waiting: instance._commands.length, held: 0 }]
  return attachStore(
    {
      work: () => (driver.isQuerying(instance) ? querying() : []),
      inTransaction: () => driver.inTransaction(instance),
      ping: () => ping(instance),
      close: () => hangUp([instance], () => driver.isOpen(instance) && end(instance)),
      force: () => sever(instance),
    },
    context,
  )
}

/** The same kind as `mysql2/promise` makes it: a wrapper, with the real one in `field`. */
function wrapped<T>(kind: Kind<T>, field: string): Kind<Record<string, T>> {
  return {
    label: `${kind.label} with promises`,
    recognises: (thing) => 'Promise' in thing && kind.recognises(Object(Reflect.get(thing, field))),
    needs: (wrapper) => needsOf(kind, wrapper[field]!).map((path) => `${field}.${path}`),
    attach: (wrapper, context) => kind.attach(wrapper[field]!, context, {}),
  }
}

/** For a mysql2 pool, pool cluster or connection, with callbacks or with promises. */
export const mysql = defineAdapter<MysqlClient>({
  name: 'adapters.mysql',
  stage: 'database',
  closesWith: ['end'],
  kinds: [
    pool,
    cluster,
    connection,
    wrapped(pool, 'pool'),
    wrapped(cluster, 'poolCluster'),
    wrapped(connection, 'connection'),
  ],
})
