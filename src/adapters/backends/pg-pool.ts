import type { EventEmitter } from 'node:events'
import { count } from '../../text.js'
import { abandon, has, type Kind, sparingProbes, until } from '../kit/index.js'
import { type Client, isConnecting, queriesOf } from './pg-client.js'

interface Pool extends EventEmitter {
  readonly totalCount: number
  readonly idleCount: number
  readonly waitingCount: number
  readonly ending: boolean
  readonly ended: boolean
  /** The pool's events would miss a client that was checked out before `attach`. */
  readonly _clients: readonly Client[]
  readonly _idle: readonly { readonly timeoutId?: Partial<NodeJS.Timeout> }[]
  readonly _pendingQueue: { callback(error: Error): void }[]
  _remove(client: Client): void
  _pulseQueue(): void
  query(text: string): unknown
  end(): unknown
}

export const POOL_FIELDS = ['_clients', '_idle', '_pendingQueue', '_remove', '_pulseQueue']

const workOf = (client: Client) => queriesOf(client) || Number(isConnecting(client))

const forcedError = () => new Error('The pool was closed by force before a client was free.')

export const pool: Kind<Pool> = {
  label: 'a pg Pool',
  recognises: (thing) => has(thing, 'Client', 'idleCount', 'waitingCount', 'end'),
  needs: POOL_FIELDS,
  attach(pool, context) {
    // With no listener at all, Node would throw the error.
    pool.on('error', (error) => {
      if (pool.listenerCount('error') === 1) context.warn('lost an idle connection', error)
    })
    // A pool whose server has died closes without a fault, so nothing else would name the culprit.
    let lost = 0
    pool.on('remove', (client: Client) => {
      if (context.stopping.aborted && !client._queryable) lost++
    })

    const waiting = () => (pool.ending ? 0 : pool.waitingCount)
    const held = () => waiting() + pool.totalCount - pool.idleCount
    function running(): number {
      // The wait for quiet, which asks this, would take these timers for a handler's.
      for (const { timeoutId } of pool._idle) timeoutId?.unref?.()
      // A client that is checked out and silent may be there to LISTEN.
      return waiting() + pool._clients.reduce((n, client) => n + workOf(client), 0)
    }

    return sparingProbes(
      { running, held },
      {
        async dispose({ signal }) {
          // end() would leave the queries that wait for a client unsettled for ever.
          await until(() => waiting() === 0, signal)
          const clients = [...pool._clients]
          await (pool.ending ? until(() => pool.ended, signal) : pool.end())
          // The pool has said goodbye on each socket, but a frozen server would never hang up.
          for (const client of clients) client.connection?.stream.destroySoon?.()
          if (lost > 0)
            context.warn(`lost ${count(lost, 'connection')} to PostgreSQL while draining`)
        },

        force() {
          const clients = [...pool._clients]
          if (!pool.ending) abandon(pool.end())
          for (const client of clients) {
            // Without an error, the query that it was being opened for would never settle.
            if (isConnecting(client)) client.connection?.stream.destroy?.(forcedError())
            // What release(true) does, except that the holder's own release() does not then throw.
            pool._remove(client)
            client.connection?.stream.destroy?.()
          }
          for (const waiter of pool._pendingQueue.splice(0)) {
            waiter.callback(forcedError())
          }
          // It is the pool's next look at its queue that resolves end().
          pool._pulseQueue()
        },

        check: () => pool.query('select 1'),

        pending() {
          const checkedOut = `${count(pool.totalCount - pool.idleCount, 'client')} checked out`
          return pool.waitingCount > 0 ? `${checkedOut}, ${pool.waitingCount} waiting` : checkedOut
        },
      },
    )
  },
}
