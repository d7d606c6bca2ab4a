import { errorMonitor, type EventEmitter } from 'node:events'
import type { AttachContext } from '../../lifecycle/adapter.js'
import { count } from '../../text.js'
import { abandon, has, type InFlight, type Kind, sparingProbes, until } from '../kit/index.js'
import { countCommands } from './node-redis-calls.js'

/** A client, pool, cluster or sentinel. Version 4 has `quit` and `disconnect`, later ones the others. */
interface Client extends EventEmitter {
  readonly isOpen: boolean
  readonly isReady?: boolean
  readonly masters?: readonly { readonly client?: Client }[]
  readonly replicas?: readonly { readonly client?: Client }[]
  readonly options?: { readonly legacyMode?: boolean }
  /** The commands that return promises, in legacy mode. */
  readonly v4?: Client
  _getQueue?(): { isEmpty(): boolean }
  ping?(): unknown
  close?(): unknown
  destroy?(): unknown
  quit(): unknown
  disconnect(): unknown
  unref?(): void
}

const nodesOf = ({ masters = [], replicas = [] }: Client) =>
  [...masters, ...replicas].flatMap((node) => node.client ?? [])

export const nodeRedis: Kind<Client> = {
  label: 'a node-redis client',
  recognises: (thing) => has(thing, 'isOpen', 'sendCommand', 'hGetAll', 'on'),
  attach(client, context) {
    failWhenItGivesUp(client, context)
    const { commands, blocking } = countCommands(client)
    // close() would reject earlier commands that wait for a lease. Waiting for this PING covers them.
    if (client.isOpen && (has(client, 'use') || has(client, 'execute'))) abandon(ping(client))
    const running = () => commands.size
    const held = () => commands.size + blocking.size
    const isOffline = () => client.isOpen && client.isReady === false
    let mayHideCommands = isOffline() && !client._getQueue
    client.once('ready', () => (mayHideCommands = false))
    // A cluster forgets its nodes as it begins to close.
    let nodes: Client[] = []

    return sparingProbes(
      { running, held },
      {
        async dispose({ signal }) {
          // Once it is closing it no longer reconnects, and before version 6 it cannot be forced.
          await Promise.all([commands.caughtUp(signal), blocking.caughtUp(signal)])
          // A cluster or sentinel needs a turn to route a command that was issued before the attach.
          await new Promise((resolve) => setImmediate(resolve))
          await until(() => !isOffline() || (client._getQueue?.().isEmpty() ?? true), signal)
          if (!client.isOpen) return
          nodes = nodesOf(client)
          if (!isOffline()) return client.close ? client.close() : closeVersion4(client, commands)
          if (mayHideCommands)
            context.cut('any commands that it had queued before it was registered')
          await destroy(client)
        },
        force() {
          for (const each of [...nodes, client]) abandon(destroy(each))
        },
        check() {
          // While it is offline a PING would be queued, and the close would wait for it.
          if (!client.isOpen || isOffline()) return false
          if (blocking.busy()) return true
          return client.ping
            ? ping(client)
            : nodesOf(client).every((node) => node.isReady !== false)
        },
        pending() {
          return held() > 0 ? count(held(), 'command') : undefined
        },
      },
    )
  },
}

/** quit() cannot be forced, and waits for ever for a node that is down. */
async function closeVersion4(client: Client, commands: InFlight): Promise<unknown> {
  // Its answer comes after those to all earlier commands, also the ones that were not counted.
  const ready = [client, ...nodesOf(client)].filter((each) => each.isReady)
  await Promise.allSettled(ready.map(ping))
  if (client.isOpen) return commands.busy() ? client.quit() : client.disconnect()
}

function ping(client: Client): unknown {
  return (client.options?.legacyMode ? client.v4! : client).ping?.()
}

async function destroy(client: Client): Promise<void> {
  // Before version 6, one that is closing rejects its commands, throws, and keeps its socket.
  client.unref?.()
  await (client.destroy ? client.destroy() : client.disconnect())
}

function failWhenItGivesUp(client: Client, context: AttachContext): void {
  let wasReady = client.isReady
  client.once('ready', () => (wasReady = true))
  client.on(errorMonitor, (cause: unknown) => {
    // The application's own listener may connect it again.
    setImmediate(() => {
      if (!wasReady || client.isOpen || context.stopping.aborted) return
      wasReady = false
      const problem = 'node-redis has lost its connection to Redis, and has stopped retrying.'
      context.fail(new Error(problem, { cause }))
    })
  })
}
