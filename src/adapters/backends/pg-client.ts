import type { Socket } from 'node:net'
import { abandon, has, type Kind, sparingProbes, until } from '../kit/index.js'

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

export function queriesOf(client: Client): number {
  if (!isUsable(client) || !(client._connecting || client._connected)) return 0
  const running =
    client.readyForQuery === false || client._hasActiveQuery?.() || client._pipelineInFlight
  return (running ? 1 : 0) + ((client._queryQueue ?? client.queryQueue)?.length ?? 0)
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
    const running = () => queriesOf(client)
    function force(): void {
      abandon(client.end())
      client.connection?.stream.destroy?.()
    }
    return sparingProbes(
      { running },
      {
        async dispose({ signal }) {
          // end() would cut a running query off.
          await until(() => running() === 0, signal)
          const socket = client.connection?.stream
          // Older releases wait for ever for the end of a socket that has closed, or never opened.
          if (socket?.destroyed || socket?.pending) return force()
          const ended = client.end()
          // It has said goodbye, but a frozen server would never hang up.
          socket?.destroySoon?.()
          await ended
        },
        force,
        // An empty query does not disturb a transaction, even one that has failed.
        check: () => client.query(';'),
        pending: () => (running() > 0 ? '1 query' : undefined),
      },
    )
  },
}
