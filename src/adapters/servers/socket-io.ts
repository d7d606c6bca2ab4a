import type { EventEmitter } from 'node:events'
import type { AttachContext, Attachment } from '../../lifecycle/adapter.js'
import { count } from '../../text.js'
import { defineAdapter, has, succeedsWithin } from '../kit/index.js'
import { attachServer, type ServerHooks } from './http/attach.js'
import { isNodeServer } from './http/internals.js'
import { PATIENCE_MS } from './http/limits.js'
import { isWatched } from './http/ports.js'

/** A socket.io `Server`. The `never` fields rule out Fastify, ws, BullMQ and Redis clients. */
export interface SocketIoLike {
  close(): PromiseLike<unknown> | void
  inject?: never
  handleUpgrade?: never
  disconnect?: never
}

interface Client extends EventEmitter {
  readonly writeBuffer?: readonly unknown[]
}

interface Engine {
  readonly clients: Record<string, Client>
  readonly clientsCount: number
  generateId(): unknown
  close(): void
}

interface Server extends SocketIoLike {
  httpServer?: unknown
  engine?: Engine
}

/** Disconnects socket.io's clients so that they reconnect, and spares the HTTP server's requests. */
export const socketIo = defineAdapter<SocketIoLike>({
  name: 'adapters.socketIo',
  stage: 'server',
  closesWith: ['close'],
  kinds: [
    {
      label: 'a socket.io Server',
      recognises: (thing) => has(thing, 'of', 'serveClient', 'sockets'),
      attach,
    },
  ],
})

function attach(io: Server, context: AttachContext): Attachment {
  let own: ServerHooks | undefined
  // An HTTP server that has no adapter, as after `new Server(port)`, is ours to drain.
  function ownServer(): ServerHooks | undefined {
    if (isNodeServer(io.httpServer) && !isWatched(io.httpServer)) {
      own = attachServer(io.httpServer, {}, context)
    }
    return own
  }
  ownServer()

  return {
    ready: () => ownServer()?.ready(),
    shed: () => ownServer()?.shed(),
    quiesce: () => ownServer()?.quiesce(),
    check: () => own?.check(),
    async dispose() {
      ownServer()?.quiesce()
      // One that was never attached has no engine, and its `close` throws.
      if (io.engine) {
        const hadClients = io.engine.clientsCount > 0
        refuseNewClients(io.engine)
        await flush(io.engine)
        await closeAlone(io)
        // A listener may still be working on the last event.
        if (hadClients) context.noteWork()
      }
      await own?.dispose()
    },
    force() {
      io.engine?.close()
      own?.force()
    },
    pending() {
      const clients = io.engine?.clientsCount
      return clients ? count(clients, 'client') : own?.pending()
    },
  }
}

/** A handshake can still arrive on a kept connection, and its long poll would hold up the drain. */
function refuseNewClients(engine: Engine): void {
  engine.generateId = () => Promise.reject(new Error('The server is shutting down.'))
}

/** Closing discards the packets that a client has yet to be sent. */
async function flush(engine: Engine): Promise<void> {
  const sent = Object.values(engine.clients)
    .filter((client) => client.writeBuffer?.length)
    .map((client) => new Promise((resolve) => client.once('drain', resolve).once('close', resolve)))
  await succeedsWithin(PATIENCE_MS, Promise.all(sent))
}

/** `io.close()` also closes the namespaces' adapters, but must not find the HTTP server. */
async function closeAlone(io: Server): Promise<void> {
  const { httpServer } = io
  io.httpServer = undefined
  try {
    await io.close()
  } finally {
    io.httpServer = httpServer
  }
}
