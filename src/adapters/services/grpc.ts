import type { Server } from 'node:net'
import { promisify } from 'node:util'
import { aDuration } from '../../fields.js'
import type { AttachContext, Attachment } from '../../lifecycle/adapter.js'
import { defineAdapter, has, InFlight, type Kind, succeedsWithin } from '../kit/index.js'
import { until, warnTooLate, wrapMethod } from '../kit/index.js'
import { Calls, type Handler } from './grpc-calls.js'
import { watchSockets } from './grpc-sockets.js'

/** A `Server` of @grpc/grpc-js. */
export interface GrpcServerLike {
  tryShutdown(callback: (error?: Error) => void): void
}

export interface GrpcOptions {
  /** How long a stream that is in use gets to end by itself. Default: half of `timeoutMs`. */
  readonly streamGraceMs?: number
}

interface GrpcServer extends GrpcServerLike {
  forceShutdown(): void
  register(path: string): boolean
  bindAsync(): void
  readonly handlers: Map<string, Handler>
  readonly http2Servers?: Map<Server, unknown>
  /** Before 1.10. */
  readonly http2ServerList?: { server: Server }[]
}

/** How long a client with no call open gets to hang up. */
const PATIENCE_MS = 1000

const tryShutdown = (server: GrpcServerLike) => promisify(server.tryShutdown).call(server)

const listenersOf = ({ http2Servers, http2ServerList }: GrpcServer): Server[] =>
  http2Servers ? [...http2Servers.keys()] : (http2ServerList ?? []).map(({ server }) => server)

function attach(server: GrpcServer, context: AttachContext, options: GrpcOptions): Attachment {
  const sockets = watchSockets(() => listenersOf(server))
  if (!sockets.seesAll()) warnTooLate(context, grpcServer.label, 'before bindAsync()')
  const calls = new Calls(context, options.streamGraceMs ?? context.timeoutMs / 2)
  server.handlers.forEach((handler) => calls.watch(handler))
  wrapMethod(server, 'register', (register) => (path, ...rest) => {
    const isNew = register(path, ...rest)
    if (isNew) calls.watch(server.handlers.get(path)!)
    return isNew
  })

  // In older versions, a bind that is under way goes on to listen after any shutdown.
  const binds = new InFlight('bind')
  wrapMethod(server, 'bindAsync', (bind) => (address, credentials, done) => {
    binds.begin()
    try {
      bind(address, credentials, (...outcome: unknown[]) => {
        binds.end()
        done(...outcome)
      })
    } catch (error) {
      binds.end()
      throw error
    }
  })

  let shutDown: Promise<unknown> | undefined
  let isShutDown = false
  const quiesce = () => void (shutDown ??= tryShutdown(server).finally(() => (isShutDown = true)))
  const pending = () => sockets.streams.pending() ?? calls.pending()
  function dropClients(): void {
    server.forceShutdown()
    sockets.destroy()
  }

  return {
    quiesce,
    async dispose({ signal }) {
      quiesce()
      await until(() => {
        calls.endStreams()
        const isIdle = isShutDown || (sockets.seesAll() && !sockets.streams.busy())
        return isIdle && !calls.pending() && !binds.busy()
      }, signal)
      await succeedsWithin(PATIENCE_MS, shutDown)
      dropClients()
    },
    force() {
      const left = pending()
      if (left) context.cut(left)
      dropClients()
    },
    check: () => listenersOf(server).some((listener) => listener.listening),
    pending,
  }
}

const grpcServer: Kind<GrpcServer, GrpcOptions> = {
  label: 'a grpc-js Server',
  recognises: (thing) => has(thing, 'tryShutdown', 'forceShutdown'),
  needs: (server) => ['handlers', server.http2ServerList ? 'http2ServerList' : 'http2Servers'],
  attach,
}

/** Lets calls finish, also those whose client has gone, and sends the clients of streams elsewhere. */
export const grpc = defineAdapter<GrpcServerLike, GrpcOptions>({
  name: 'adapters.grpc',
  stage: 'server',
  options: { streamGraceMs: aDuration },
  closesWith: ['tryShutdown'],
  close: tryShutdown,
  kinds: [grpcServer],
})
