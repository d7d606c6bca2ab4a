import type { Socket } from 'node:net'
import { abandon, has, type Kind, until } from '../kit/index.js'

/** The JavaScript client or the native one. */
export interface Client {
  readonly _queryable: boolean
  readonly _ending: boolean
  readonly _connecting: boolean
  readonly _connected: boolean
  readonly _connectionError?: boolean
  readonly _queryQueue?: readonly unknown[]
  /** The name of `_queryQueue` in older releases. */
  readonly queryQueue?: readonly unknown[]
  readonly readyForQuery?: boolean
  readonly connection?: { readonly stream: Partial<Socket> }
  readonly _pipelineInFlight?: boolean
  _hasActiveQuery?(): unknown
  on(event: 'error', listener: (error: Error) => void): unknown
  query(text: string): unknown
  end(): unknown
}

const isUsable = (client: Client) =>
  client._queryable && !client._ending && !client._connectionError

export const isConnecting = (client: Client): boolean =>
  isUsable(client) && client._connecting && !client._connected

export function isQuerying(client: Client): boolean {
  if (!isUsable(client) || !(client._connecting || client._connected)) return false
  const running =
    client.readyForQuery === false || client._hasActiveQuery?.() || client._pipelineInFlight
  return Boolean(running || (client._queryQueue ?? client.queryQueue)?.length)
}

export const client: Kind<Client> = {
  label: 'a pg Client',
  recognises: (thing) => has(thing, 'connectionParameters', 'query', 'end'),
  needs: ['_queryable', '_connecting', '_connected'],
  attach(client, context) {
    // Unlike a pool, a client never connects again.
    client.on('error', (error) => {
      if (context.stopping.aborted) context.warn('lost its connection to PostgreSQL', error)
      else context.fail(error)
    })
    const busy = () => isQuerying(client)
    function force(): void {
      abandon(client.end())
      client.connection?.stream.destroy?.()
    }
    return {
      async dispose({ signal }) {
        // end() would cut a running query off.
        await until(() => !busy(), signal)
        const socket = client.connection?.stream
        // Older releases wait for ever for the end of a socket that has closed, or never opened.
        if (socket?.destroyed || socket?.pending) return force()
        const ended = client.end()
        // It has said goodbye, but a frozen server would never hang up.
        socket?.destroySoon?.()
        await ended
      },
      force,
      busy,
      // An empty query does not disturb a transaction, even one that has failed.
      check: () => client.query(';'),
      pending: () => (busy() ? '1 query' : undefined),
    }
  },
}
