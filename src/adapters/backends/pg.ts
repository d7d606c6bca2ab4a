import type { Socket } from 'node:net'
import type { Adapter, AttachContext, Attachment } from '../../lifecycle/adapter.js'
import { count } from '../../text.js'
import { requireMethod } from '../methods.js'
import { abandon, until } from '../waiting.js'

export interface PgPool {
  end(): unknown
  // Streams and ioredis clients have an end() too.
  write?: never
  quit?: never
}

interface Client {
  readonly readyForQuery?: boolean
  readonly connection?: { readonly stream: Partial<Socket> }
  readonly _queryable: boolean
  readonly _ending: boolean
  end(): unknown
}

interface Pool {
  readonly totalCount: number
  readonly idleCount: number
  readonly waitingCount: number
  readonly ending: boolean
  readonly ended: boolean
  /** The pool's events would miss a client that was checked out before `attach`. */
  readonly _clients: readonly Client[]
  readonly _pendingQueue: { callback(error: Error): void }[]
  _remove(client: Client, removed: () => void): void
  _pulseQueue(): void
  on(event: 'remove', listener: (client: Client) => void): unknown
  end(): unknown
}

/** For a pg `Pool` or `Client`: lets its queries and transactions finish, then ends it. */
export function pg(): Adapter<PgPool> {
  return {
    stage: 'database',
    attach(instance, context) {
      requireMethod('pg', instance, ['end'], context)
      // Instance fields, as a stub made from the class has all of its methods.
      if ('_pendingQueue' in instance) return managePool(instance as Pool, context)
      if ('_queryable' in instance) return manageClient(instance as Client)
      return { dispose: () => instance.end() }
    },
  }
}

function managePool(pool: Pool, context: AttachContext | undefined): Attachment {
  // A pool whose server has died closes without a fault, so nothing else would name the culprit.
  let lost = 0
  pool.on('remove', (client) => {
    if (context?.stopping.aborted && !client._queryable) lost++
  })
  return {
    async dispose({ signal }) {
      // end() would leave the queries that wait for a client unsettled for ever.
      await until(() => pool.waitingCount === 0 || pool.ending, signal)
      const clients = [...pool._clients]
      await (pool.ending ? until(() => pool.ended, signal) : pool.end())
      // The pool has said goodbye on each socket, but a frozen server would never hang up.
      for (const client of clients) client.connection?.stream.destroySoon?.()
      if (lost > 0) context?.warn(`lost ${count(lost, 'connection')} to PostgreSQL while draining`)
    },

    force() {
      const clients = [...pool._clients]
      if (!pool.ending) abandon(pool.end())
      for (const client of clients) {
        // What release(true) does, except that the holder's own release() does not then throw.
        pool._remove(client, () => pool._pulseQueue())
        client.connection?.stream.destroy?.()
      }
      for (const waiter of pool._pendingQueue.splice(0)) {
        waiter.callback(new Error('The pool was closed by force before a client was free.'))
      }
    },

    pending() {
      const checkedOut = `${count(pool.totalCount - pool.idleCount, 'client')} checked out`
      return pool.waitingCount > 0 ? `${checkedOut}, ${pool.waitingCount} waiting` : checkedOut
    },
  }
}

function manageClient(client: Client): Attachment {
  const querying = () => client.readyForQuery === false && client._queryable && !client._ending
  return {
    async dispose({ signal }) {
      // end() would cut a running query off.
      await until(() => !querying(), signal)
      await client.end()
    },
    force() {
      abandon(client.end())
      client.connection?.stream.destroy?.()
    },
    pending: () => (querying() ? '1 query' : undefined),
  }
}
