import type { AttachContext } from '../../../lifecycle/adapter.js'
import { pool as pgPool } from '../../backends/pg-pool.js'
import type { Store, Work } from '../store.js'
import { type Connection, hangUp, sever } from './connection.js'

export interface PgPool {
  readonly waitingCount: number
  readonly _clients: Connection[]
  readonly _idle: { readonly client: Connection }[]
  end(): unknown
}

interface Owner {
  pools(): PgPool[]
  /** The connections on which it has a transaction open. */
  inTransaction(): Connection[]
  close(): unknown
}

/** For pg pools that belong to another library, and are closed by it. */
export function pgPools(owner: Owner, context: AttachContext): Omit<Store, 'ping'> {
  function workIn(pool: PgPool): Work {
    const free = new Set(pool._idle.map(({ client }) => client))
    const lent = pool._clients.filter((client) => !free.has(client))
    const inTransaction = new Set(owner.inTransaction())
    const held = lent.filter((client) => client.readyForQuery && !inTransaction.has(client)).length
    return { running: lent.length - held, waiting: pool.waitingCount, held }
  }
  const connections = () => owner.pools().flatMap((pool) => pool._clients)
  return {
    work: () => owner.pools().map(workIn),
    close: () => hangUp(connections(), () => owner.close()),
    force() {
      connections().forEach(sever)
      const signal = AbortSignal.abort()
      for (const pool of owner.pools())
        pgPool.attach(pool as never, context, {}).force?.({ signal })
    },
  }
}
