import { once } from 'node:events'
import http from 'node:http'
import { promisify } from 'node:util'
import { load } from '../harness/libraries.mjs'

const close = (server) => promisify((done) => void server.close(done))()

export const ws = {
  name: 'a WebSocketServer',
  library: 'ws',
  adapter: 'ws',
  stub: 'close',
  open: ({ port, host }) => new (load('ws').Server)({ port, host }),
  close,
}

export const socketIo = {
  name: 'a socket.io server',
  library: 'socket.io',
  adapter: 'socketIo',
  stub: 'close',
  open: () => new (load('socket.io').Server)(http.createServer()),
  start: (io, { port, host }) => once(io.httpServer.listen(port, host), 'listening'),
  close,
}

export default [ws, socketIo]
