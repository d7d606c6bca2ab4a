import type { Server, Socket } from 'node:net'
import { InFlight } from '../kit/index.js'

/** A frozen or silent client outlasts even forceShutdown(), so we keep the sockets. */
export function watchSockets(listeners: () => Server[]) {
  const sockets = new Set<Socket>()
  const streams = new InFlight('call')
  const watched = new WeakSet<Server>()
  const connections = process
    .getBuiltinModule('node:diagnostics_channel')
    .channel('net.server.socket')
  function onConnection(message: unknown): void {
    const { socket } = message as { socket: Socket & { server: Server } }
    if (!listeners().includes(socket.server)) return
    sockets.add(socket.once('close', () => sockets.delete(socket)))
    if (watched.has(socket.server)) return
    watched.add(socket.server)
    socket.server.prependListener('stream', (stream) => {
      streams.begin()
      stream.once('close', streams.end)
    })
  }
  connections.subscribe(onConnection)
  return {
    streams,
    /** False if a client connected before we attached: its calls may be open unseen. */
    seesAll: () =>
      listeners().reduce((sum, it) => sum + Object(it)._connections, 0) <= sockets.size,
    destroy() {
      connections.unsubscribe(onConnection)
      for (const socket of sockets) socket.destroy()
    },
  }
}
