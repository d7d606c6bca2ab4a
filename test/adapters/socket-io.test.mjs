import { expect } from 'chai'
import { once } from 'node:events'
import http from 'node:http'
import sinon from 'sinon'
import { Server } from 'socket.io'
import { io as ioClient } from 'socket.io-client'
import { adapters } from 'winddown'
import {
  accepted,
  attach,
  begin,
  cleanUp,
  defer,
  head,
  HOST,
  itClosesAStandIn,
  listen,
  until,
} from './http-support.mjs'

const HANDSHAKE = head('GET /socket.io/?EIO=4&transport=polling')

async function serve(options) {
  const server = http.createServer()
  const httpHooks = attach(adapters.http(options), server)
  const io = new Server(server)
  return {
    server,
    io,
    httpHooks,
    hooks: attach(adapters.socketIo(), io),
    port: await listen(server),
  }
}

async function open(port, transport) {
  const options = { transports: [transport], forceNew: true, reconnectionDelay: 20 }
  const client = ioClient(`http://${HOST}:${port}`, options)
  defer(() => client.disconnect())
  await next(client, 'connect')
  return client
}

function next(client, event) {
  return new Promise((resolve) => client.once(event, resolve))
}

describe('adapters.socketIo', () => {
  afterEach(() => sinon.restore())
  afterEach(cleanUp)

  for (const transport of ['websocket', 'polling']) {
    it(`has a ${transport} client reconnect to the next server, and loses no request`, async () => {
      const { server, io, httpHooks, hooks, port } = await serve()
      const { client: ordinary, response } = await begin(server, head('GET /slow'))
      const reasons = []
      io.on('connection', (socket) => socket.on('disconnect', (reason) => reasons.push(reason)))
      const client = await open(port, transport)
      expect(hooks.pending()).to.equal('1 client')
      httpHooks.quiesce()
      await hooks.dispose()
      response.end('late')
      await httpHooks.dispose()
      expect(await ordinary.closed).to.match(/late$/)
      expect(reasons).to.eql(['server shutting down'])

      const successor = new Server(http.createServer().listen(port, HOST))
      defer(() => successor.close())
      await once(successor.sockets, 'connection')
      client.disconnect()
    })

    it(`delivers what was emitted to a ${transport} client just before`, async () => {
      const { io, hooks, port } = await serve()
      const client = await open(port, transport)
      const received = []
      client.on('bye', (n) => received.push(n))
      for (const n of [1, 2, 3]) io.emit('bye', n)
      await Promise.all([next(client, 'disconnect'), hooks.dispose()])
      expect(received).to.eql([1, 2, 3])
    })
  }

  it("leaves the HTTP server to its own adapter, but closes the namespaces' adapters", async () => {
    const { server, io, hooks } = await serve()
    const close = sinon.spy(io.of('/chat').adapter, 'close')
    hooks.shed()
    hooks.quiesce()
    await hooks.dispose()
    expect([server.listening, io.httpServer, close.callCount]).to.eql([true, server, 1])
  })

  it('refuses a handshake that comes on a kept connection', async () => {
    const { server, io, httpHooks, hooks } = await serve({ idleGraceMs: 60_000 })
    const kept = await accepted(server)
    httpHooks.quiesce()
    await hooks.dispose()
    kept.send(HANDSHAKE)
    await httpHooks.dispose()
    expect(await kept.closed).to.match(/^HTTP\/1.1 400/)
    expect(io.engine.clientsCount).to.equal(0)
  })

  it('does not wait long for a client that never polls again', async () => {
    const { server, io, hooks } = await serve()
    ;(await accepted(server)).send(HANDSHAKE)
    const [client] = await once(io.engine, 'connection')
    client.send('unread')
    await hooks.dispose()
    expect(hooks.pending()).to.equal(undefined)
  })

  it('drains an HTTP server that has no adapter', async () => {
    const server = http.createServer()
    const hooks = attach(adapters.socketIo(), new Server(server))
    server.listen(0, HOST)
    await hooks.ready()
    const { client, response } = await begin(server, head('GET /slow'))
    const socket = await open(server.address().port, 'websocket')
    const disposed = hooks.dispose()
    await until(() => !socket.connected)
    expect(hooks.pending()).to.match(/^1 request/)
    response.end('late')
    await disposed
    expect(await client.closed).to.match(/late$/)
    expect(server.listening).to.equal(false)
  })

  it('is clean if never attached to a server', async () => {
    expect(await attach(adapters.socketIo(), new Server()).dispose()).to.equal(undefined)
  })

  itClosesAStandIn(adapters.socketIo(), sinon.stub().resolves())

  it('is named to whoever picks another adapter', () => {
    expect(() => adapters.ws().attach(new Server())).to.throw('Use adapters.socketIo()')
  })
})
