import type { EventEmitter } from 'node:events'
import type { Adapter } from '../../lifecycle/adapter.js'
import { count } from '../../text.js'
import { attachServer, type ServerHooks } from './http/attach.js'
import { isWatched, PATIENCE_MS } from './http/drain.js'
import { isNodeServer } from './http/internals.js'
import { requireServer } from './http/refuse.js'
import { succeedsWithin } from '../waiting.js'

/** A socket.io `Server`. The `never` fields rule out Fastify, ws, BullMQ and Redis clients. */
export interface SocketIoLike {
  close(): PromiseLike<unknown> | void
  inject?: never
  handleUpgrade?: never
  disconnect?: never
}

interface Client extends EventEmitter {
  readonly writeBuffer: readonly unknown[]
}

interface Engine {
  readonly clients: Record<string, Client>
  readonly clientsCount: number
  use(middleware: Middleware): void
  close(): void
}

type Middleware = (
  request: { url: string },
  response: unknown,
  next: (error?: Error) => void,
) => void

interface Server extends SocketIoLike {
  httpServer?: unknown
  engine?: Engine
}

/** Disconnects socket.io's clients so that they reconnect, and spares the HTTP server's requests. */
export function socketIo(): Adapter<SocketIoLike> {
  return {
    stage: 'server',
    attach(instance, context) {
      requireServer('socketIo', instance, context)
      if (!('_nsps' in instance)) return { dispose: () => instance.close() }
      const io = instance as Server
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
        async dispose() {
          ownServer()?.quiesce()
          if (io.engine) {
            refuseNewClients(io.engine)
            await flush(io.engine)
          }
          await closeAlone(io)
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
    },
  }
}

/** A handshake can still arrive on a kept connection, and its long poll would hold up the drain. */
function refuseNewClients(engine: Engine): void {
  engine.use(({ url }, _response, next) => {
    next(/[?&]sid=/.test(url) ? undefined : new Error('The server is shutting down.'))
  })
}

/** Closing discards the packets that a client has yet to be sent. */
async function flush(engine: Engine): Promise<void> {
  const sent = Object.values(engine.clients)
    .filter((client) => client.writeBuffer.length > 0)
    .map((client) => new Promise((resolve) => client.once('drain', resolve).once('close', resolve)))
  await succeedsWithin(PATIENCE_MS, Promise.all(sent))
}

/** `io.close()` also closes the namespaces' adapters, but must not find the HTTP server. */
async function closeAlone(io: Server): Promise<void> {
  // It throws if it was never attached, and so has no engine.
  if (!io.engine) return
  const { httpServer } = io
  io.httpServer = undefined
  try {
    await io.close()
  } finally {
    io.httpServer = httpServer
  }
}
