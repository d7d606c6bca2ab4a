// What is on the wire, or in the kernel, when a drain begins.
import { expect } from 'chai'
import { once } from 'node:events'
import http from 'node:http'
import http2 from 'node:http2'
import https from 'node:https'
import net from 'node:net'
import { buffer } from 'node:stream/consumers'
import tls from 'node:tls'
import sinon from 'sinon'
import { adapters } from 'winddown'
import {
  accepted,
  attach,
  begin,
  cleanUp,
  clientTls,
  defer,
  delayedBy,
  head,
  HOST,
  listen,
  outlasts,
  postOn,
  serverTls,
  sleep,
  until,
} from './http-support.mjs'

const answerRoot = (request, response) => request.url === '/' && response.end('ok')

async function serve(server = http.createServer(answerRoot), context = {}) {
  const hooks = attach(adapters.http({ idleGraceMs: context.idleGraceMs }), server, context)
  return { server, hooks, port: await listen(server) }
}

describe('adapters.http, on the wire', () => {
  afterEach(() => sinon.restore())
  afterEach(cleanUp)

  describe("the kernel's queue", () => {
    /** Connects without giving the server a turn in which to accept. */
    async function enqueue(port, length) {
      const clients = Array.from({ length }, () => net.connect(port, HOST))
      for (const client of clients) client.write(head('GET /'))
      await new Promise((resolve) => process.nextTick(resolve))
      return clients.map((client) => buffer(client).then(String, (error) => error.code))
    }

    it('is served, and the server closes only after that', async () => {
      const { server, hooks, port } = await serve(undefined, { idleGraceMs: 60_000 })
      const events = []
      for (const name of ['connection', 'close']) server.on(name, () => events.push(name))
      const replies = await enqueue(port, 20)
      const disposed = hooks.dispose()
      expect([server.listening, events]).to.eql([false, []])
      for (const reply of replies) expect(await reply).to.match(/Connection: close.*ok$/s)
      await disposed
      expect(events).to.eql([...Array(20).fill('connection'), 'close'])
      expect(hooks.cuts).to.eql([])
    })

    it('is given up on, and listed, if it does not run empty in time', async () => {
      const { hooks, port } = await serve(undefined, { timeoutMs: 0.001 })
      const replies = await enqueue(port, 20)
      await hooks.dispose()
      expect(await Promise.all(replies)).to.include('ECONNRESET')
      expect(hooks.cuts).to.eql(['1 port that still had connections queued'])
    })

    it('lets in nobody between the last look and the close', async function () {
      if (process.platform !== 'linux') this.skip()
      const { server, hooks, port } = await serve(undefined, { idleGraceMs: 60_000 })
      ;(await begin(server, head('GET /', 'Connection: close'))).client.socket.resume()
      // The adapter shrinks the queue just after it has seen it empty.
      const handle = server._handle
      const shrink = handle.listen.bind(handle)
      const connected = sinon.spy()
      server.on('connection', connected)
      let late
      sinon.stub(handle, 'listen').callsFake((backlog) => {
        late ??= enqueue(port, 1)
        return shrink(backlog)
      })
      await hooks.dispose()
      const outcome = await (await late)[0]
      expect(outcome).to.match(/ok$|^ECONNREFUSED$/)
      expect(connected.callCount).to.equal(outcome === 'ECONNREFUSED' ? 0 : 1)
    })

    it("keeps the adapter's own connections from the application", async function () {
      if (process.platform !== 'linux') this.skip()
      const { server, hooks, port } = await serve(undefined, { idleGraceMs: 60_000 })
      await (
        await begin(server, head('GET /', 'Connection: close'))
      ).client.closed
      const peers = []
      server.on('connection', (socket) => peers.push(socket.remotePort))
      // A client gets into the queue just before them, which leaves room for only one.
      let client
      const connect = sinon.stub(net, 'connect').callsFake((...args) => {
        client ??= net.createConnection(port, HOST).end(head('GET /')).resume()
        return net.createConnection(...args)
      })
      await hooks.dispose()
      // On a stalled machine the port counts as deserted, and there is no plug.
      if (!connect.called) this.skip()
      expect(peers).to.have.length(1)
      expect(connect.returnValues.every((socket) => socket.closed)).to.equal(true)
    })

    it('frees the port at once when forced', async () => {
      const { hooks, port } = await serve()
      hooks.quiesce()
      hooks.force()
      const successor = net.createServer().listen(port, HOST)
      defer(() => successor.close())
      await once(successor, 'listening')
    })
  })

  describe('a request that Node has not read when the idle grace ends', () => {
    const SERVERS = {
      http: [(handler) => http.createServer(handler), net],
      https: [(handler) => https.createServer(serverTls, handler), tls],
    }

    /** No socket is read during `clock.tick`, just as when the event loop is blocked. */
    function drainAround(hooks, write) {
      const clock = sinon.useFakeTimers()
      // The fake `performance.now()` starts at 0, so bring it past the real one.
      clock.tick(process.uptime() * 1000 + 60_000)
      const disposed = hooks.dispose()
      clock.tick(100)
      write()
      clock.tick(10)
      clock.restore()
      return disposed
    }

    for (const [name, [create, via]] of Object.entries(SERVERS)) {
      it(`is served over ${name}`, async () => {
        const { server, hooks } = await serve(create(answerRoot))
        const { client, response } = await begin(server, head('GET /first'), { via })
        response.end('first')
        await client.receives('first')
        await drainAround(hooks, () => client.send(head('POST /', 'Content-Length: 0')))
        expect(await client.closed).to.match(/Connection: close.*ok$/s)
        expect(hooks.cuts).to.eql([])
      })
    }

    it('is listed if its TLS handshake has not finished', async () => {
      const { server, hooks } = await serve(https.createServer(serverTls))
      const client = await accepted(server)
      await drainAround(hooks, () => client.send('\x16'))
      expect(hooks.cuts).to.eql(['1 request that came on a closing connection'])
    })
  })

  it('lists, and does not run, a request on a connection that it has half closed', async () => {
    const handler = sinon.spy((_, response) => response.end('x'.repeat(70_000)))
    const server = http.createServer(handler)
    const hooks = attach(adapters.http({ idleGraceMs: 0 }), server)
    await listen(server)
    const { client } = await begin(server, head('GET /'), { allowHalfOpen: true })
    const disposed = hooks.dispose()
    await once(client.socket, 'end')
    client.socket.end(head('POST /late', 'Content-Length: 0'))
    await disposed
    expect(handler.callCount).to.equal(1)
    expect(hooks.cuts).to.eql(['1 request that came on a closing connection, first POST /late'])
  })

  it('waits for a distant client for twice the pause that it has shown', async () => {
    const { server, hooks } = await serve()
    const clock = sinon.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] })
    const clients = []
    for (const pauseMs of [300, 1]) {
      const { client } = await begin(server, head('GET /'))
      await client.receives('ok')
      await clock.tickAsync(pauseMs)
      client.received = ''
      client.send(head('GET /'))
      await client.receives('ok')
      clients.push(client)
    }
    const [distant, local] = clients
    const disposed = hooks.dispose()
    await clock.tickAsync(110)
    await local.closed
    await clock.tickAsync(480)
    expect(await outlasts(distant.closed, 20)).to.equal(true)
    await clock.tickAsync(30)
    await Promise.all([distant.closed, disposed])
  })

  it('assumes a long round trip for a new client on another machine', async () => {
    const { server, hooks } = await serve()
    const clock = sinon.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] })
    const { client, request } = await begin(server, head('GET /'))
    Object.defineProperty(request.socket, 'remoteAddress', { value: '192.0.2.1' })
    const disposed = hooks.dispose()
    await clock.tickAsync(590)
    expect(await outlasts(client.closed, 20)).to.equal(true)
    await clock.tickAsync(30)
    await disposed
  })

  describe('an upload that outlasts its reply', () => {
    const upload = (bytes) => head('PUT /file', `Content-Length: ${bytes}`)

    it('is read to its end, with no Connection: close to stop the client', async () => {
      const { server, hooks } = await serve(undefined, { idleGraceMs: 0 })
      const { client, request, response } = await begin(server, upload(100_000))
      const body = buffer(request)
      const disposed = hooks.dispose()
      response.writeHead(202).end()
      await client.receives('keep-alive')
      expect(await outlasts(disposed, 50)).to.equal(true)
      client.send('x'.repeat(100_000))
      await disposed
      expect([(await body).length, hooks.cuts]).to.eql([100_000, []])
    })

    it('is listed if it stalls while a handler reads it', async () => {
      const { server, hooks } = await serve(undefined, { timeoutMs: 120 })
      const { request, response } = await begin(server, upload(100))
      request.on('data', () => {})
      response.writeHead(202).end()
      await hooks.dispose()
      expect(hooks.cuts).to.eql(['1 upload that stalled after the reply, first PUT /file'])
    })

    it('is thrown away after a refusal, and not reset', async () => {
      const { server, hooks } = await serve()
      hooks.shed()
      const { client, response } = await begin(server, upload(8_000_000))
      response.writeHead(401).end()
      await client.receives('Connection: close')
      client.send('x'.repeat(8_000_000))
      await client.closed
      expect(client.error).to.equal(undefined)
    })
  })

  for (const when of ['before', 'during']) {
    it(`gives a slow reader that pipelines every byte of a reply from ${when} the drain`, async () => {
      const { server, hooks } = await serve(undefined, { idleGraceMs: 0 })
      const { client, response } = await begin(server, head('GET /big'))
      client.socket.pause()
      if (when === 'during') hooks.quiesce()
      response.end(Buffer.alloc(1_000_000, 'x'))
      await outlasts(once(response, 'finish'), 100)
      const disposed = hooks.dispose()
      expect(await outlasts(disposed, 60)).to.equal(true)
      client.send(head('GET /'))
      await sleep(20)
      client.socket.resume()
      expect((await client.closed).match(/x+/)[0].length).to.equal(1_000_000)
      await disposed
      expect(hooks.cuts.join()).not.to.include('handler')
    })
  }

  describe('an HTTP/2 session', () => {
    async function open(server, scheme) {
      const { hooks, port } = await serve(server)
      const session = http2.connect(`${scheme}://${HOST}:${await delayedBy(20, port)}`, clientTls)
      defer(() => session.destroy())
      expect(await postOn(session)).to.equal(200)
      return { hooks, session, goaway: once(session, 'goaway') }
    }

    it('has the requests served that were on their way, over TLS too', async () => {
      const { hooks, session } = await open(
        http2.createSecureServer(serverTls, answerRoot),
        'https',
      )
      const outcomes = Promise.all(Array.from({ length: 15 }, () => postOn(session)))
      await hooks.dispose()
      expect([await outcomes, hooks.cuts]).to.eql([Array(15).fill(200), []])
    })

    it('gets a first GOAWAY that still admits the requests which cross it', async () => {
      const server = http2.createServer(answerRoot)
      const { hooks, session, goaway } = await open(server, 'http')
      const outcomes = []
      const send = () => session.closed || outcomes.push(postOn(session))
      const sender = setInterval(send, 4)
      defer(() => clearInterval(sender))
      await until(() => outcomes.length > 5)
      await hooks.dispose()
      expect((await goaway).slice(0, 2)).to.eql([0, 2 ** 31 - 1])
      // Node's client itself refuses the one request that it may have had queued at that moment.
      const failed = (await Promise.all(outcomes)).filter((outcome) => outcome !== 200)
      expect(failed.length).to.be.at.most(1)
      expect(hooks.cuts).to.eql([])
    })
  })
})
