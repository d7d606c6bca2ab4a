import type { Adapter, Attachment } from '../../lifecycle/adapter.js'
import { count } from '../../text.js'
import { requireMethod } from '../methods.js'
import { until } from '../waiting.js'

export type RedisClient =
  | { quit(): unknown }
  // Servers and BullMQ's classes have a close() too.
  | { close(): unknown; listen?: never; waitUntilReady?: never }

interface AnyClient {
  quit?(): unknown
  close?(): unknown
  destroy?(): unknown
  disconnect?(): unknown
}

interface Ioredis {
  readonly status: string
  readonly isCluster?: boolean
  readonly manuallyClosing?: boolean
  /** Sent, and not yet answered. */
  readonly commandQueue?: { readonly length: number }
  /** Sent on a connection that was then lost. */
  readonly prevCommandQueue?: { readonly length: number } | null
  readonly offlineQueue?: { readonly length: number }
  readonly autoPipelineQueueSize?: number
  quit(): unknown
  disconnect(): void
}

interface NodeRedis {
  readonly isOpen: boolean
  readonly masters?: readonly { readonly client?: NodeRedis }[]
  readonly replicas?: readonly { readonly client?: NodeRedis }[]
  close(): unknown
  destroy(): unknown
}

/** For an ioredis or node-redis client or cluster: lets its commands finish, then closes it. */
export function redis(): Adapter<RedisClient> {
  return {
    stage: 'cache',
    attach(instance, context) {
      requireMethod('redis', instance, ['quit', 'close'], context)
      const client: AnyClient = instance
      if ('isOpen' in client && client.close && client.destroy)
        return manageNodeRedis(client as NodeRedis)
      if ('status' in client && client.disconnect) return manageIoredis(client as Ioredis)
      const force = client.destroy?.bind(client) ?? client.disconnect?.bind(client)
      return {
        dispose: () => (client.quit ? client.quit() : client.close?.()),
        ...(force && { force }),
      }
    },
  }
}

function manageIoredis(client: Ioredis): Attachment {
  const ended = () => client.status === 'end'
  const connected = () =>
    client.status === 'ready' || (client.isCluster && client.status === 'connect')
  const unanswered = () => (client.status === 'ready' ? (client.commandQueue?.length ?? 0) : 0)
  const unsent = () =>
    (client.offlineQueue?.length ?? 0) +
    (client.prevCommandQueue?.length ?? 0) +
    (client.autoPipelineQueueSize ?? 0)

  // On a client that has ended, disconnect() leaves a timer that holds the process for 2 s.
  const disconnect = () => (ended() ? undefined : client.disconnect())

  return {
    async dispose({ signal }) {
      if (ended()) return
      if (client.manuallyClosing) return until(() => unanswered() === 0, signal)
      // QUIT waits for what was sent before it, but would overtake or drop most of these.
      const waiting = unsent()
      if (waiting > 0) await until(() => unsent() === 0 || ended(), signal)
      if (connected()) return client.quit()
      if (waiting > 0) throw new Error(`Redis is unreachable: ${count(waiting, 'command')} failed.`)
      disconnect()
    },
    force: disconnect,
    pending() {
      const commands = unsent() + unanswered()
      return commands > 0 ? count(commands, 'command') : undefined
    },
  }
}

function manageNodeRedis(client: NodeRedis): Attachment {
  // A cluster forgets its nodes as close() begins, so its destroy() could no longer reach them.
  let nodes: NonNullable<NodeRedis['masters']> = []
  return {
    async dispose() {
      // A cluster routes commands asynchronously, and close() would miss one just issued.
      if (client.masters) await new Promise((resolve) => setImmediate(resolve))
      nodes = [...(client.masters ?? []), ...(client.replicas ?? [])]
      return client.isOpen ? client.close() : undefined
    },
    force() {
      for (const node of nodes) node.client?.destroy()
      return client.destroy()
    },
  }
}
