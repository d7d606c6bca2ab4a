import type { EventEmitter } from 'node:events'
import type { AttachContext, Attachment } from '../../lifecycle/adapter.js'
import { noop } from '../../lifecycle/async.js'
import { count } from '../../text.js'
import { defineAdapter, has } from '../kit/index.js'
import type { NotAPromise } from './http.js'
import { attachServer } from './http/attach.js'
import { close } from './http/closer.js'
import type { NodeServer } from './http/internals.js'
import { PATIENCE_MS } from './http/limits.js'
import { override } from './http/override.js'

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
  readonly clients?: Set<Client>
  readonly options: { readonly port: number | null }
  readonly _server?: NodeServer | null
}

/** Closes each client of a ws server with 1001, "going away". */
export const ws = defineAdapter<WebSocketServerLike>({
  name: 'adapters.ws',
  stage: 'server',
  closesWith: ['close'],
  close,
  kinds: [
    {
      label: 'a ws WebSocketServer',
      recognises: (thing) => has(thing, 'handleUpgrade', 'shouldHandle', 'options'),
      needs: ['options.port'],
      attach,
    },
  ],
})

function attach(wss: WebSocketServer, context: AttachContext): Attachment {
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
    check: own?.check,
    async dispose() {
      const drained = own?.dispose()
      const closed = closeSparing(wss, clients)
      const left = [...clients].map(sendAway)
      const timer = setTimeout(terminate, PATIENCE_MS)
      await Promise.all([drained, closed, ...left]).finally(() => clearTimeout(timer))
      // A listener may still be working on the last message.
      if (left.length > 0) context.noteWork()
    },
    force() {
      terminate()
      own?.force()
    },
    pending: () => (clients.size > 0 ? count(clients.size, 'client') : own?.pending()),
  }
}

/** In ws 7, `close` also terminates every client, and with it the messages on their way. */
function closeSparing(wss: WebSocketServer, clients: Set<Client>): Promise<unknown> {
  const restores = [...clients].map((client) => override(client, 'terminate', noop))
  // The only error that `close` reports is that it was closed already.
  const closed = new Promise((resolve) => void wss.close(resolve))
  for (const restore of restores) restore()
  return closed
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
