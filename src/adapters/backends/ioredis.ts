import type { AttachContext } from '../../lifecycle/adapter.js'
import { count } from '../../text.js'
import { has, type Kind, until, wrapMethod } from '../kit/index.js'
import { isBlockingRead } from './redis-commands.js'

interface Commands {
  readonly length: number
  toArray(): readonly { readonly command: { readonly name: string } }[]
  peekFront(): { readonly command: { readonly name: string } } | undefined
}

interface Client {
  readonly status: string
  readonly isCluster?: boolean
  readonly manuallyClosing?: boolean
  /** Sent, and not yet answered. A cluster has none of its own. */
  readonly commandQueue?: Commands
  /** Sent on a connection that was then lost. */
  readonly prevCommandQueue?: Commands | null
  readonly offlineQueue: Commands
  readonly autoPipelineQueueSize?: number
  readonly stream?: { destroy(): void }
  on(event: 'ready' | 'end', listener: () => void): unknown
  nodes?(): Client[]
  ping(): unknown
  quit(): unknown
  disconnect(): void
}

const nodesOf = (client: Client) => client.nodes?.() ?? [client]
const unanswered = (node: Client) => (node.status === 'ready' && node.commandQueue?.length) || 0
const isBlocked = (node: Client) =>
  unanswered(node) > 0 && isBlockingRead(node.commandQueue?.peekFront()?.command.name)

/** Health checks send PING, also those of BullMQ on a shared client. That is nobody's work. */
function notWork(node: Client): number {
  const sent = unanswered(node) > 0 ? node.commandQueue!.toArray() : []
  return Number(isBlocked(node)) + sent.filter(({ command }) => command.name === 'ping').length
}

function unsent(client: Client): number {
  const queued = client.offlineQueue.length + (client.prevCommandQueue?.length ?? 0)
  return queued + (client.autoPipelineQueueSize ?? 0)
}

export const ioredis: Kind<Client> = {
  label: 'an ioredis client',
  recognises: (thing) => has(thing, 'status', 'defineCommand', 'quit', 'disconnect'),
  needs: ['offlineQueue'],
  attach(client, context) {
    failWhenItGivesUp(client, context)
    const ended = () => client.status === 'end'
    const connected = () =>
      client.status === 'ready' || (client.isCluster && client.status === 'connect')
    // On a client that has ended, disconnect() leaves a timer that holds the process for 2 s.
    const disconnect = () => (ended() ? undefined : client.disconnect())
    const commandsOn = (node: Client) => unanswered(node) + (node === client ? 0 : unsent(node))
    const commands = () => nodesOf(client).reduce((n, node) => n + commandsOn(node), unsent(client))

    return {
      async dispose({ signal }) {
        if (ended()) return
        if (client.manuallyClosing) return until(() => unanswered(client) === 0, signal)
        // QUIT waits for what was sent before it, but would overtake or drop most of these.
        const waiting = unsent(client)
        if (waiting > 0) await until(() => unsent(client) === 0 || ended(), signal)
        if (connected()) return client.quit()
        if (waiting > 0)
          throw new Error(`Redis is unreachable: ${count(waiting, 'command')} failed.`)
        disconnect()
      },
      force() {
        // disconnect() only says goodbye, and a frozen server would not hang up.
        const sockets = nodesOf(client).map((node) => node.stream)
        disconnect()
        for (const socket of sockets) socket?.destroy()
      },
      busy: () =>
        !ended() && commands() > nodesOf(client).reduce((n, node) => n + notWork(node), 0),
      check() {
        // While it is offline a PING would be queued, and the close would wait for it.
        if (!connected() && client.status !== 'wait') return false
        return nodesOf(client).some(isBlocked) || client.ping()
      },
      pending: () => (commands() > 0 ? count(commands(), 'command') : undefined),
    }
  },
}

/** ioredis emits the same `end` whether it was closed or its `retryStrategy` gave up. */
function failWhenItGivesUp(client: Client, context: AttachContext): void {
  let isWanted = client.status === 'ready' && !client.manuallyClosing
  client.on('ready', () => (isWanted = true))
  for (const method of ['quit', 'disconnect'] as const) {
    wrapMethod(client, method, (close) => (...args) => {
      // disconnect(true) is how it reconnects.
      if (args[0] !== true) isWanted = false
      return close(...args)
    })
  }
  client.on('end', () => {
    if (!isWanted || context.stopping.aborted) return
    context.fail(new Error('ioredis has lost its connection to Redis, and has stopped retrying.'))
  })
}
