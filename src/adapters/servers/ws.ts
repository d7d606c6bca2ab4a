import type { EventEmitter } from 'node:events'
import type { Adapter } from '../../lifecycle/adapter.js'
import { count } from '../../text.js'
import type { NotAPromise } from './http.js'
import { attachServer } from './http/attach.js'
import { close } from './http/closer.js'
import { PATIENCE_MS } from './http/drain.js'
import type { NodeServer } from './http/internals.js'
import { requireServer } from './http/refuse.js'

const GOING_AWAY = 1001

/** A `WebSocketServer` of the ws package. The `never` field rules out HTTP servers and Fastify. */
export interface WebSocketServerLike {
  close(callback: (error?: Error) => void): NotAPromise
  listen?: never
}

interface Client extends EventEmitter {
  close(code: number): void
  terminate(): void
}

interface WebSocketServer extends WebSocketServerLike, EventEmitter {
  readonly _state: number
  readonly clients?: Set<Client>
  readonly options: { readonly port: number | null }
  readonly _server?: NodeServer | null
}

/** Closes each client of a ws server with 1001, "going away". */
export function ws(): Adapter<WebSocketServerLike> {
  return {
    stage: 'server',
    attach(instance, context) {
      requireServer('ws', instance, context)
      if (!('_state' in instance)) return { dispose: () => close(instance) }
      const wss = instance as WebSocketServer
      const clients = clientsOf(wss)
      // Given a port, ws makes an HTTP server that nobody else can close.
      const own =
        wss.options.port != null && wss._server
          ? attachServer(wss._server, {}, context, wss)
          : undefined
      const terminate = () => clients.forEach((client) => client.terminate())

      return {
        ready: own?.ready,
        quiesce: own?.quiesce,
        async dispose() {
          const drained = own?.dispose()
          // The only error that `close` reports is that it was closed already.
          const closed = new Promise((resolve) => void wss.close(resolve))
          const left = [...clients].map(sendAway)
          const timer = setTimeout(terminate, PATIENCE_MS)
          await Promise.all([drained, closed, ...left]).finally(() => clearTimeout(timer))
        },
        force() {
          terminate()
          own?.force()
        },
        pending: () => (clients.size > 0 ? count(clients.size, 'client') : own?.pending()),
      }
    },
  }
}

/** With `clientTracking: false`, ws keeps no list. */
function clientsOf(wss: WebSocketServer): Set<Client> {
  if (wss.clients) return wss.clients
  const clients = new Set<Client>()
  wss.on('connection', (client: Client) => {
    clients.add(client.once('close', () => clients.delete(client)))
  })
  return clients
}

function sendAway(client: Client): Promise<unknown> {
  return new Promise((resolve) => client.once('close', resolve).close(GOING_AWAY))
}
