import { expect } from 'chai'
import express from 'express'
import Fastify from 'fastify'
import { once } from 'node:events'
import http from 'node:http'
import http2 from 'node:http2'
import https from 'node:https'
import net from 'node:net'
import tls from 'node:tls'
import { promisify } from 'node:util'
import sinon from 'sinon'
import { adapters, createContainer } from 'winddown'
import { WebSocket, WebSocketServer } from 'ws'
import { runFixture } from './http-load.mjs'
import {
  accepted,
  attach,
  begin,
  cleanUp,
  clientTls,
  connect,
  defer,
  head,
  HOST,
  itClosesAStandIn,
  listen,
  outlasts,
  rejection,
  serverTls,
  sleep,
  takenPort,
  until,
  untilRefused,
  UPGRADE,
} from './http-support.mjs'

const CLOSE = /^connection: close\r$/im
const LAST_CHUNK = '0\r\n\r\n'
const WRITE = head('POST /pay?card=4242', 'Content-Length: 0')
const EVENTS = { 'Content-Type': 'text/event-stream; charset=utf-8' }

/** Answers `/` at once, and leaves every other request to the test. */
function handler(request, response) {
  if (request.url === '/') response.end('ok')
}

const KINDS = {
  http: { create: () => http.createServer(handler) },
  https: { create: () => https.createServer(serverTls, handler), client: { via: tls } },
  'http2 with allowHTTP1': {
    create: () => http2.createSecureServer({ ...serverTls, allowHTTP1: true }, handler),
    client: { via: tls, ALPNProtocols: ['http/1.1'] },
  },
}

async function serve(server = KINDS.http.create(), { timeoutMs, ...options } = {}) {
  // So long that a test which leant on it would time out.
  server.keepAliveTimeout = 60_000
  const hooks = attach(adapters.http(options), server, { timeoutMs })
  return { server, hooks, port: await listen(server) }
}

async function abandon(server, text, options) {
  const { client, response } = await begin(server, text, options)
  client.socket.destroy()
  await once(response, 'close')
  return response
}

describe('adapters.http', () => {
  afterEach(() => sinon.restore())
  afterEach(cleanUp)

  for (const [kind, { create, client: options }] of Object.entries(KINDS)) {
    describe(`on ${kind}`, () => {
      it('shuts the port at once, and ends a busy connection with its reply', async () => {
        const { server, hooks, port } = await serve(create(), { idleGraceMs: 60_000 })
        const { client, response } = await begin(server, head('GET /slow'), options)
        const disposed = hooks.dispose()
        expect(server.listening).to.equal(false)
        await untilRefused(port)
        expect(await outlasts(disposed, 30)).to.equal(true)
        response.end('late')
        await disposed
        expect(await client.closed)
          .to.match(CLOSE)
          .and.match(/late$/)
      })

      it('serves a request that comes on an idle connection within the grace', async () => {
        const { server, hooks } = await serve(create(), { idleGraceMs: 60_000 })
        const { client } = await begin(server, head('GET /'), options)
        await client.receives('ok')
        const disposed = hooks.dispose()
        await sleep(150)
        client.received = ''
        client.send(head('GET /'))
        await disposed
        expect(await client.closed)
          .to.match(CLOSE)
          .and.match(/ok$/)
      })

      it('ends idle and silent connections after the grace, and gives half a head longer', async () => {
        const { server, hooks } = await serve(create())
        const { client: idle } = await begin(server, head('GET /'), options)
        const silent = await accepted(server, options)
        const noHandshake = await accepted(server)
        const [slow, stuck] = [await accepted(server, options), await accepted(server, options)]
        for (const client of [slow, stuck]) client.send('GET / HTTP/1.1\r\n')
        const disposed = hooks.dispose()
        await Promise.all([idle.closed, silent.closed, noHandshake.closed])
        slow.send('Host: localhost\r\n\r\n')
        await disposed
        expect(await slow.closed).to.match(/ok$/)
        expect(await stuck.closed).to.equal('')
      })

      it('delivers every byte to a slow reader', async () => {
        const { server, hooks } = await serve(create(), { idleGraceMs: 0 })
        const { client, response } = await begin(server, head('GET /big'), options)
        client.socket.pause()
        response.end(Buffer.alloc(2 ** 25, 'x'))
        const disposed = hooks.dispose()
        expect(await outlasts(disposed, 200)).to.equal(true)
        client.socket.resume()
        await disposed
        expect((await client.closed).split('\r\n\r\n')[1].length).to.equal(2 ** 25)
      })

      it('waits for a handler whose client has left', async () => {
        const { server, hooks } = await serve(create())
        const response = await abandon(server, WRITE, options)
        const disposed = hooks.dispose()
        expect(await outlasts(disposed, 150)).to.equal(true)
        expect(hooks.pending()).to.match(/^1 request, oldest POST \/pay \d s$/)
        response.end()
        await disposed
        expect(hooks.cuts).to.eql([])
      })

      it('drains when attached with connections already open', async () => {
        const server = create()
        await listen(server)
        const { client: idle } = await begin(server, head('GET /'), options)
        const silent = await accepted(server, options)
        const { client, response } = await begin(server, head('GET /slow'), options)
        const hooks = attach(adapters.http(), server)
        const disposed = hooks.dispose()
        await Promise.all([idle.closed, silent.closed])
        expect(hooks.pending()).to.match(/^1 request, oldest GET \/slow/)
        response.end('late')
        await disposed
        expect(await client.closed)
          .to.match(CLOSE)
          .and.match(/late$/)
      })

      it('never makes a cut stream look complete', async () => {
        const { server, hooks } = await serve(create())
        const { client, response } = await begin(server, head('GET /export'), options)
        response.write('row')
        await client.receives('row')
        const disposed = hooks.dispose()
        expect(await outlasts(disposed, 150)).to.equal(true)
        hooks.force()
        await disposed
        expect(await client.closed).not.to.include(LAST_CHUNK)
      })
    })
  }

  describe('keep-alive', () => {
    it('serves the request after a reply that had already promised it', async () => {
      const { server, hooks } = await serve(undefined, { idleGraceMs: 60_000 })
      const { client, response } = await begin(server, head('GET /export'))
      response.write('row')
      const disposed = hooks.dispose()
      response.end()
      await client.receives(LAST_CHUNK)
      client.send(head('GET /'))
      await disposed
      expect(await client.closed).to.match(/keep-alive.*Connection: close.*ok$/s)
    })

    it('does not take a blocked event loop for a silent client', async () => {
      const { server, hooks } = await serve(undefined, { idleGraceMs: 20 })
      const client = await accepted(server)
      const disposed = hooks.dispose()
      client.send(head('GET /'))
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100)
      await disposed
      expect(await client.closed).to.match(/ok$/)
    })

    const insistences = {
      setHeader: (response) => response.setHeader('Connection', 'keep-alive'),
      'an object': (response) => response.writeHead(200, 'OK', { connection: 'keep-alive' }),
      pairs: (response) => response.writeHead(200, [['Connection', 'keep-alive']]),
      'a flat list': (response) => response.writeHead(200, ['A', 'b', 'Connection', 'keep-alive']),
    }
    for (const [how, insist] of Object.entries(insistences)) {
      it(`overrules a handler that asks for it through ${how}`, async () => {
        const { server, hooks } = await serve(undefined, { idleGraceMs: 60_000 })
        const { client, response } = await begin(server, head('GET /proxied'))
        const disposed = hooks.dispose()
        insist(response).end()
        await disposed
        expect(await client.closed)
          .to.match(CLOSE)
          .and.not.include('keep-alive')
      })
    }

    it('answers what was pipelined, and does not run what it could not answer', async () => {
      const { server, hooks, port } = await serve()
      const responses = []
      server.on('request', (_, response) => responses.push(response))
      const client = await connect(port)
      client.send(head('GET /a') + head('GET /b'))
      await until(() => responses.length === 2)
      const disposed = hooks.dispose()
      client.send(WRITE)
      await sleep(50)
      expect(hooks.pending()).to.match(/^2 requests, oldest GET \/a/)
      responses.forEach((response) => response.end(response.req.url))
      await disposed
      expect(await client.closed).to.match(/keep-alive.*\/a.*close.*\/b$/s)
      expect(responses).to.have.length(2)
    })

    it('answers what was pipelined before it attached', async () => {
      const server = KINDS.http.create()
      await listen(server)
      const { client, response } = await begin(server, head('GET /a') + head('GET /'))
      const disposed = attach(adapters.http(), server).dispose()
      response.end('first')
      await disposed
      expect(await client.closed).to.match(/first.*ok$/s)
    })

    it('sheds clients while it still listens', async () => {
      const { server, hooks } = await serve()
      const { client: busy, response } = await begin(server, head('GET /slow'))
      hooks.shed()
      response.end()
      const { client: fresh } = await begin(server, head('GET /'))
      expect(await busy.closed).to.match(CLOSE)
      expect(await fresh.closed).to.match(CLOSE)
      expect(server.listening).to.equal(true)
    })

    it('sees a request that goes to checkContinue', async () => {
      const { server, hooks, port } = await serve(undefined, { idleGraceMs: 60_000 })
      server.on('checkContinue', (_, response) => response.writeContinue(() => response.end('ok')))
      hooks.shed()
      const client = await connect(port)
      client.send(head('PUT /file', 'Expect: 100-continue', 'Content-Length: 0'))
      expect(await client.closed).to.match(CLOSE)
    })
  })

  describe('a handler whose client has left', () => {
    const cases = [
      ['a write', WRITE, 15_000, 'POST /pay'],
      ['a read', head('GET /report?token=secret'), 1000, 'GET /report'],
      ['half an upload', head('PUT /file', 'Content-Length: 9') + 'half', 1000, 'PUT /file'],
    ]
    for (const [what, text, boundMs, line] of cases) {
      it(`is given up on ${boundMs} ms after it left ${what}`, async () => {
        const { server, hooks } = await serve()
        const clock = sinon.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] })
        await abandon(server, text)
        await clock.tickAsync(400)
        const disposed = hooks.dispose()
        await clock.tickAsync(boundMs - 401)
        expect(await outlasts(disposed, 10)).to.equal(true)
        await clock.tickAsync(1)
        await disposed
        expect(hooks.cuts).to.eql([`1 handler whose client had left, first ${line}`])
        expect(clock.countTimers()).to.equal(0)
      })
    }

    it('is forgotten in silence if its time is up before the shutdown', async () => {
      const { server, hooks } = await serve(undefined, { timeoutMs: 20 })
      await abandon(server, WRITE)
      await until(() => hooks.pending() === undefined)
      await hooks.dispose()
      expect(hooks.cuts).to.eql([])
    })

    it('is not waited for if it dropped the client itself, or was sending events', async () => {
      const { server, hooks } = await serve()
      const dropped = await begin(server, WRITE)
      const events = await begin(server, head('GET /events'))
      dropped.response.destroy()
      events.response.writeHead(200, EVENTS)
      events.client.socket.destroy()
      await Promise.all([once(dropped.response, 'close'), once(events.response, 'close')])
      expect(hooks.pending()).to.equal(undefined)
    })

    it('is waited for under Express, and named by its whole path', async () => {
      const router = express.Router().post('/pay', () => {})
      const { server, hooks } = await serve(http.createServer(express().use('/v1', router)))
      const response = await abandon(server, head('POST /v1/pay', 'Content-Length: 0'))
      const disposed = hooks.dispose()
      expect(await outlasts(disposed, 50)).to.equal(true)
      expect(hooks.pending()).to.include('POST /v1/pay')
      response.json({ paid: true })
      await disposed
      expect(hooks.cuts).to.eql([])
    })
  })

  describe('long-lived connections', () => {
    it('ends an event stream cleanly after ordinary requests, and survives late writes', async () => {
      const { server, hooks } = await serve(undefined, { timeoutMs: 60 })
      const events = await begin(server, head('GET /events'))
      events.response.writeHead(200, EVENTS).write('data: 1\n\n')
      const ordinary = await begin(server, head('GET /slow'))
      const disposed = hooks.dispose()
      await sleep(50)
      events.response.write('data: 2\n\n')
      ordinary.response.end()
      const [error] = await new Promise((resolve) => {
        events.response.on('prefinish', async () => {
          await Promise.resolve()
          events.response.end('late')
          events.response.write('late')
          events.response.write('late', (...result) => resolve(result))
        })
      })
      await disposed
      expect(error).to.be.an('error')
      expect(await events.client.closed).to.match(/data: 2\n\n\r\n0\r\n\r\n$/)
    })

    it('cuts an event stream whose client has stopped reading', async () => {
      const { server, hooks } = await serve(undefined, { timeoutMs: 150 })
      const { client, response } = await begin(server, head('GET /events'))
      client.socket.pause()
      response.setHeader('Content-Type', 'text/event-stream').write(Buffer.alloc(2 ** 25))
      await hooks.dispose()
      expect(response.req.socket.destroyed).to.equal(true)
    })

    it('lets a slow reader finish an event stream that its handler has ended', async () => {
      const { server, hooks } = await serve()
      const { client, response } = await begin(server, head('GET /events'))
      client.socket.pause()
      response.writeHead(200, EVENTS).end(Buffer.alloc(2 ** 25))
      const disposed = hooks.dispose()
      expect(await outlasts(disposed, 1100)).to.equal(true)
      client.socket.resume()
      await disposed
      expect((await client.closed).slice(-5)).to.equal(LAST_CHUNK)
    })

    it('treats events in reply to a POST, or of a stated length, as ordinary', async () => {
      const { server, hooks } = await serve()
      const posted = await begin(server, WRITE)
      const sized = await begin(server, head('GET /events'))
      posted.response.writeHead(200, EVENTS).write('a')
      sized.response.writeHead(200, { ...EVENTS, 'Content-Length': 2 }).write('a')
      const disposed = hooks.dispose()
      for (const { response } of [posted, sized]) {
        await sleep(50)
        expect(response.writableEnded).to.equal(false)
        response.end('b')
      }
      await disposed
    })

    it('resets a cut reply that has no length, as only that tells its client', async () => {
      const { server, hooks } = await serve()
      const { client, response } = await begin(server, 'GET /export HTTP/1.0\r\n\r\n')
      response.write('row')
      await client.receives('row')
      hooks.force()
      await client.closed
      expect(client.error.code).to.equal('ECONNRESET')
    })

    it('ends upgraded sockets last, even one that stays half open', async () => {
      const { server, hooks, port } = await serve()
      const client = await connect(port, { allowHalfOpen: true })
      client.send(head('GET /socket', ...UPGRADE))
      const [, socket] = await once(server, 'upgrade')
      const { response } = await begin(server, head('GET /slow'))
      const disposed = hooks.dispose()
      await sleep(200)
      socket.write('still here')
      response.end()
      await until(() => hooks.pending() === '1 connection')
      await disposed
      expect(client.received).to.equal('still here')
      expect(socket.destroyed).to.equal(true)
    })

    it('does not wait for a socket that was upgraded before it attached', async () => {
      const server = KINDS.http.create()
      const client = await connect(await listen(server))
      client.send(head('GET /socket', ...UPGRADE))
      const [, socket] = await once(server, 'upgrade')
      defer(() => socket.destroy())
      await attach(adapters.http(), server).dispose()
      expect(server.listening).to.equal(false)
    })
  })

  for (const secure of [false, true]) {
    describe(`on http2, ${secure ? 'secure' : 'plain'}`, () => {
      const create = (...args) =>
        secure ? http2.createSecureServer(serverTls, ...args) : http2.createServer(...args)

      async function open(server) {
        const url = `${secure ? 'https' : 'http'}://${HOST}:${server.address().port}`
        const session = http2.connect(url, clientTls).on('error', () => {})
        defer(() => session.destroy())
        await once(session, 'remoteSettings')
        return session
      }

      /** `result` resolves with the body, and the code with which the stream closed. */
      function send(session, method, path) {
        const stream = session.request({ ':method': method, ':path': path }, { endStream: true })
        let body = ''
        stream.on('data', (chunk) => (body += chunk)).on('error', () => {})
        const result = new Promise((resolve) => {
          stream.on('close', () => resolve({ body, code: stream.rstCode }))
        })
        return { stream, result }
      }

      it('sends GOAWAY to idle and busy sessions, and lets streams finish', async () => {
        const { server, hooks } = await serve(create(handler))
        const [idle, busy] = [await open(server), await open(server)]
        const { result } = send(busy, 'GET', '/slow?secret')
        const [, response] = await once(server, 'request')
        const disposed = hooks.dispose()
        await Promise.all([once(idle, 'goaway'), once(busy, 'goaway')])
        expect(await outlasts(disposed, 150)).to.equal(true)
        expect(hooks.pending()).to.match(/^1 request, oldest GET \/slow \d s$/)
        response.end('late')
        await disposed
        expect(await result).to.eql({ body: 'late', code: 0 })
      })

      it('delivers every byte to a slow reader', async () => {
        const { server, hooks } = await serve(create(handler), { idleGraceMs: 0 })
        const { stream, result } = send(await open(server), 'GET', '/big')
        stream.pause()
        const [, response] = await once(server, 'request')
        response.end(Buffer.alloc(2 ** 22, 'x'))
        const disposed = hooks.dispose()
        await sleep(100)
        stream.resume()
        await disposed
        expect((await result).body.length).to.equal(2 ** 22)
      })

      it('ends sockets that say nothing, or never hang up', async () => {
        const { server, hooks } = await serve(create(handler))
        const options = secure ? { via: tls, ALPNProtocols: ['h2'] } : {}
        const silent = await accepted(server)
        const deaf = await accepted(server, { ...options, allowHalfOpen: true })
        deaf.send('PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n')
        await hooks.dispose()
        await silent.closed
        expect(await promisify(server.getConnections.bind(server))()).to.equal(0)
      })

      for (const api of ['request', 'stream']) {
        async function arrive(server, session, method, path) {
          const sent = send(session, method, path)
          const [first, second] = await once(server, api)
          const reply = api === 'request' ? second : first.on('error', () => {})
          const respond = (headers) =>
            reply.respond ? reply.respond(headers) : reply.writeHead(200, headers)
          return { ...sent, reply, respond }
        }

        it(`waits for a ${api} handler whose client has left`, async () => {
          const { server, hooks } = await serve(create())
          const session = await open(server)
          const dropped = await arrive(server, session, 'POST', '/dropped')
          const { stream, reply } = await arrive(server, session, 'POST', '/pay')
          dropped.reply.destroy()
          stream.close(http2.constants.NGHTTP2_CANCEL)
          await once(reply, 'close')
          const disposed = hooks.dispose()
          expect(await outlasts(disposed, 1100)).to.equal(true)
          expect(hooks.pending()).to.match(/^1 request, oldest POST \/pay/)
          reply.end()
          await disposed
          expect(hooks.cuts).to.eql([])
        })

        it(`waits for a ${api} handler whose client dropped the connection`, async () => {
          const { server, hooks } = await serve(create())
          const session = await open(server)
          const { reply } = await arrive(server, session, 'POST', '/pay')
          const disposed = hooks.dispose()
          session.destroy()
          expect(await outlasts(disposed, 150)).to.equal(true)
          reply.end()
          await disposed
          expect(hooks.cuts).to.eql([])
        })

        it(`ends the event stream of a ${api} handler cleanly`, async () => {
          const { server, hooks } = await serve(create(), { timeoutMs: 150 })
          const { reply, respond, result } = await arrive(server, await open(server), 'GET', '/e')
          respond(EVENTS)
          reply.write('data: 1\n\n')
          const disposed = hooks.dispose()
          reply.write('late')
          await disposed
          expect(await result).to.eql({ body: 'data: 1\n\nlate', code: 0 })
        })

        it(`never makes the cut stream of a ${api} handler look complete`, async () => {
          const { server, hooks } = await serve(create())
          const { stream, reply, result } = await arrive(server, await open(server), 'GET', '/e')
          reply.write('row')
          await once(stream, 'data')
          hooks.force()
          expect((await result).code).not.to.equal(0)
        })
      }

      it('sheds a new session after its first reply', async () => {
        const { server, hooks } = await serve(create(handler))
        hooks.shed()
        const session = await open(server)
        const goaway = once(session, 'goaway')
        expect((await send(session, 'GET', '/').result).body).to.equal('ok')
        await goaway
        expect(server.listening).to.equal(true)
      })

      it('takes on a session from before it attached', async () => {
        const server = create(handler)
        await listen(server)
        const [finishing, stuck] = [await open(server), await open(server)]
        const hooks = attach(adapters.http(), server)
        const cut = send(stuck, 'GET', '/stuck')
        await once(server, 'request')
        const { result } = send(finishing, 'GET', '/slow')
        const [, response] = await once(server, 'request')
        const disposed = hooks.dispose()
        response.end('late')
        expect((await result).body).to.equal('late')
        hooks.force()
        await disposed
        expect((await cut.result).code).not.to.equal(0)
      })
    })
  }

  it('ends an http2 session whose handshake finishes during the grace', async () => {
    const { server, hooks, port } = await serve(http2.createSecureServer(serverTls), {
      idleGraceMs: 300,
    })
    const socket = net.connect(port, HOST)
    await once(server, 'connection')
    const disposed = hooks.dispose()
    const session = http2.connect(`https://localhost:${port}`, { ...clientTls, socket })
    defer(() => session.destroy())
    const [[code]] = await Promise.all([once(session, 'goaway'), disposed])
    expect(code).to.equal(0)
  })

  describe('ready', () => {
    it('fails if a listen() had failed before it attached', async () => {
      const server = http.createServer().listen(await takenPort(), HOST)
      await once(server, 'error')
      const clock = sinon.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })
      const failed = rejection(attach(adapters.http(), server).ready())
      await clock.runAllAsync()
      expect((await failed).message).to.include('Call listen() in the start hook')
    })

    it('waits for a listen() that began before or after it attached', async () => {
      const early = http.createServer().listen(0, 'localhost')
      const late = http.createServer()
      const hooks = [early, late].map((server) => attach(adapters.http(), server))
      late.listen(0, 'localhost')
      await Promise.all(hooks.map(({ ready }) => ready()))
      expect([early.listening, late.listening]).to.eql([true, true])
    })

    it('does not wait for a server that is not going to listen', async () => {
      const closed = http.createServer()
      await listen(closed)
      await once(closed.close(), 'close')
      for (const server of [http.createServer(), closed]) {
        await attach(adapters.http(), server).ready()
        expect(server.listenerCount('error')).to.equal(0)
      }
    })

    for (const delayMs of [undefined, 50]) {
      it(`fails on a port found taken ${delayMs ? 'before' : 'after'} it is called`, async () => {
        const server = http.createServer()
        const hooks = attach(adapters.http(), server)
        server.listen(await takenPort(), HOST)
        if (delayMs) await sleep(delayMs)
        expect((await rejection(hooks.ready())).code).to.equal('EADDRINUSE')
        await hooks.dispose()
      })
    }

    it('goes on catching the errors of a start that is tried again', async () => {
      const [server, port] = [http.createServer(), await takenPort()]
      const hooks = attach(adapters.http(), server)
      for (let tries = 0; tries < 3; tries++) {
        server.listen(port, HOST)
        expect((await rejection(hooks.ready())).code).to.equal('EADDRINUSE')
      }
      server.listen(0, HOST)
      await hooks.ready()
      expect([server.listening, server.listenerCount('error')]).to.eql([true, 0])
    })

    it('lets the application move to another port', async () => {
      const server = http.createServer().once('error', () => server.listen(0, 'localhost'))
      const hooks = attach(adapters.http(), server)
      server.listen(await takenPort(), HOST)
      await hooks.ready()
      expect(server.listening).to.equal(true)
    })

    it('does not swallow the error if it is never called', async () => {
      const server = http.createServer()
      const port = await takenPort()
      const clock = sinon.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })
      attach(adapters.http(), server)
      server.listen(port, HOST)
      await until(() => clock.countTimers() > 0)
      expect(() => clock.runAll()).to.throw('EADDRINUSE')
    })
  })

  describe('closing', () => {
    it('is clean for a server that never listened, or is closed already', async () => {
      const { server, hooks } = await serve()
      await once(server.close(), 'close')
      expect(await hooks.dispose()).to.equal(undefined)
      expect(await attach(adapters.http(), http.createServer()).dispose()).to.equal(undefined)
    })

    it('shuts a port that a slow start hook opened after it had quiesced', async () => {
      const server = http.createServer()
      const hooks = attach(adapters.http(), server)
      hooks.quiesce()
      await listen(server)
      await hooks.dispose()
      expect(server.listening).to.equal(false)
    })

    it('drains under two attachments at once', async () => {
      const { server, hooks } = await serve()
      const second = attach(adapters.http(), server)
      const { client, response } = await begin(server, head('GET /slow'))
      const disposed = Promise.all([hooks.dispose(), second.dispose()])
      response.end('late')
      await disposed
      expect(await client.closed).to.match(/late$/)
    })

    it('closes once, and leaves the server as it found it', async () => {
      const server = KINDS.http.create()
      const [close, onClose] = [sinon.spy(server, 'close'), sinon.spy()]
      const { hooks } = await serve(server.on('close', onClose))
      hooks.quiesce()
      expect(server.close.callCount).to.equal(1)
      await hooks.dispose()
      expect([close.callCount, onClose.callCount]).to.eql([1, 1])
      expect(server).to.have.property('close', close)
      expect(server).not.to.have.any.keys('emit', 'closeIdleConnections')
    })

    it('steps aside from under a wrapper that came later', async () => {
      const { server, hooks } = await serve()
      const emit = sinon.spy(server, 'emit')
      await hooks.dispose()
      await listen(server)
      defer(() => server.close())
      const { client } = await begin(server, head('GET /'))
      await client.receives('keep-alive')
      expect(server).to.have.property('emit', emit)
    })

    it("lets the application's own close() join the drain", async () => {
      const { server, hooks } = await serve(undefined, { idleGraceMs: 60_000 })
      const { client } = await begin(server, head('GET /'))
      await client.receives('ok')
      hooks.quiesce()
      const closed = promisify(server.close.bind(server))()
      client.send(head('GET /'))
      await closed
      expect(await client.closed).to.match(/ok.*ok$/s)
    })

    it("rejects with a real server's close error", async () => {
      const server = http.createServer()
      sinon.stub(server, 'close').yields(new Error('no'))
      expect((await rejection(attach(adapters.http(), server).dispose())).message).to.equal('no')
    })

    it('keeps queries, credentials and control characters out of the log', async () => {
      const { server, hooks } = await serve()
      await begin(server, head('GET http://me:pw@localhost/a?b'))
      expect(hooks.pending()).to.match(/^1 request, oldest GET \/a \d s$/)
      const unwatched = http.createServer((request) => (request.url += '\nforged'))
      await listen(unwatched)
      await begin(unwatched, head('GET /b'))
      expect(attach(adapters.http(), unwatched).pending()).to.include('GET /b\uFFFDforged')
    })

    it('leaves nothing that keeps the process alive', async () => {
      expect(JSON.parse((await runFixture('http-ends')).stdout)).to.eql([])
    })
  })

  describe('on other objects', () => {
    itClosesAStandIn(adapters.http(), sinon.stub().yields())

    it("rejects with a stand-in's error, unless it was not running", async () => {
      const failWith = (code) =>
        adapters
          .http()
          .attach({ close: (done) => done({ code }) })
          .dispose()
      await failWith('ERR_SERVER_NOT_RUNNING')
      expect(await rejection(failWith('EIO'))).to.eql({ code: 'EIO' })
    })

    it('says what to pass instead', () => {
      expect(() => attach(adapters.http(), express())).to.throw(
        /'server' is an Express.*app\.listen/,
      )
      expect(() => adapters.http().attach(Fastify())).to.throw('Use adapters.fastify()')
      expect(() => adapters.http().attach(undefined)).to.throw('has no close()')
    })

    it('refuses a bad option', () => {
      expect(() => adapters.http({ idleGraceMs: -1 })).to.throw('idleGraceMs must be a number')
      expect(() => adapters.http({ idleGrace: 1 })).to.throw("Did you mean 'idleGraceMs'?")
    })
  })
})

describe('adapters.http in a container', () => {
  afterEach(() => sinon.restore())
  afterEach(cleanUp)

  function contain(server, { port = 0, ...options } = {}) {
    const db = { end: sinon.spy() }
    const container = createContainer(options)
      .register('db', { value: db, dispose: () => db.end() })
      .register('server', {
        dependsOn: ['db'],
        create: () => server,
        start: () => server.listen(port, HOST),
        adapter: adapters.http(),
      })
    return { container, db }
  }

  it('fails the start on a taken port', async () => {
    const { container, db } = contain(http.createServer(), { port: await takenPort() })
    expect((await rejection(container.start())).cause.code).to.equal('EADDRINUSE')
    expect(db.end.callCount).to.equal(1)
  })

  it('sheds during drainDelayMs, and closes the database after the last handler', async () => {
    const server = KINDS.http.create()
    const { container, db } = contain(server, { drainDelayMs: 500 })
    await container.start()
    const response = await abandon(server, WRITE)
    const disposed = container.dispose()
    const { client } = await begin(server, head('GET /'))
    expect(await client.closed).to.match(CLOSE)
    await until(() => !server.listening)
    await sleep(20)
    expect(db.end.callCount).to.equal(0)
    response.end()
    await disposed
    expect(db.end.callCount).to.equal(1)
  })

  it('forces a request that never ends, and still closes the database', async () => {
    const server = KINDS.http.create()
    const { container, db } = contain(server, { timeoutMs: 1500, reserveMs: 1300 })
    await container.start()
    const { client } = await begin(server, head('GET /stuck'))
    const { report } = await rejection(container.dispose())
    expect(report.components.map(({ status }) => status)).to.eql(['forced', 'disposed'])
    expect(await client.closed).to.equal('')
    expect(db.end.callCount).to.equal(1)
  })

  it('closes a real server with no clients under a fake clock', async () => {
    const { container } = contain(KINDS.http.create())
    await container.start()
    const clock = sinon.useFakeTimers()
    await Promise.all([container.dispose(), clock.tickAsync(0)])
    expect(container.report.ok).to.equal(true)
  })

  it('shuts the port at once, although a WebSocket server closes first', async () => {
    const server = KINDS.http.create()
    const container = contain(server).container.register('sockets', {
      dependsOn: ['server'],
      create: () => new WebSocketServer({ server }),
      adapter: adapters.ws(),
    })
    await container.start()
    const socket = new WebSocket(`ws://${HOST}:${server.address().port}`)
    await once(socket, 'open')
    const disposed = container.dispose()
    expect(server.listening).to.equal(false)
    const [[code]] = await Promise.all([once(socket, 'close'), disposed])
    expect(code).to.equal(1001)
  })
})
