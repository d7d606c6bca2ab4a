import { fastifyAwilixPlugin } from '@fastify/awilix'
import websocket from '@fastify/websocket'
import { expect } from 'chai'
import Fastify from 'fastify'
import { AsyncResource } from 'node:async_hooks'
import dns from 'node:dns'
import { once } from 'node:events'
import http from 'node:http'
import http2 from 'node:http2'
import { PassThrough } from 'node:stream'
import sinon from 'sinon'
import { adapters, createContainer } from 'winddown'
import { WebSocket } from 'ws'
import {
  attach,
  begin,
  cleanUp,
  connect,
  defer,
  head,
  HOST,
  itClosesAStandIn,
  listen,
  outlasts,
  rejection,
  sleep,
  takenPort,
  until,
  untilRefused,
  UPGRADE,
} from './http-support.mjs'

const SLOW = head('POST /slow', 'Content-Length: 0')
const SECOND_HOST = '127.0.0.2'

/** An app whose `/slow` handlers run until `release()`, and which logs them and its `onClose`. */
function build(options) {
  const app = Fastify(options)
  const log = []
  let release
  const released = new Promise((resolve) => (release = resolve))
  app.get('/', async () => 'ok')
  app.post('/slow', async () => {
    log.push('began')
    await released
    log.push('handled')
    return 'late'
  })
  app.addHook('onClose', async () => log.push('onClose'))
  return { app, log, release }
}

async function serve({ app }, options, host = HOST) {
  const hooks = attach(adapters.fastify(options), app)
  await app.listen({ port: 0, host })
  await hooks.ready()
  return { hooks, port: app.server.address().port }
}

/** Not every machine has IPv6, so `localhost` gets a second IPv4 loopback address instead. */
function resolveLocalhostTwice(onLookup = () => {}) {
  const { lookup } = dns
  sinon.stub(dns, 'lookup').callsFake((host, options, callback) => {
    if (host !== 'localhost') return lookup(host, options, callback)
    const addresses = [HOST, SECOND_HOST].map((address) => ({ address, family: 4 }))
    setImmediate(() => {
      onLookup()
      if (options.all) callback(null, addresses)
      else (callback ?? options)(null, HOST, 4)
    })
  })
}

describe('adapters.fastify', () => {
  afterEach(() => sinon.restore())
  afterEach(cleanUp)

  const variants = {
    'no preClose hook': () => build(),
    'a preClose hook': () => {
      const built = build()
      built.app.register(async (scope) => scope.addHook('preClose', async () => {}))
      return built
    },
    'preClose and forceCloseConnections': () => {
      const built = build({ forceCloseConnections: true })
      built.app.addHook('preClose', async () => {})
      return built
    },
  }
  for (const [variant, create] of Object.entries(variants)) {
    describe(`with ${variant}`, () => {
      it('ends a busy keep-alive connection with its reply', async () => {
        const built = create()
        const { hooks } = await serve(built, { idleGraceMs: 60_000 })
        const { client } = await begin(built.app.server, SLOW)
        const disposed = hooks.dispose()
        expect(built.app.server.listening).to.equal(false)
        expect(await outlasts(disposed, 50)).to.equal(true)
        expect(hooks.pending()).to.match(/^1 request, oldest POST \/slow/)
        built.release()
        await disposed
        expect(await client.closed).to.match(/Connection: close.*late$/s)
        expect(built.log).to.eql(['began', 'handled', 'onClose'])
      })

      it('serves the next request on a kept connection', async () => {
        const built = create()
        const { hooks } = await serve(built, { idleGraceMs: 60_000 })
        const { client } = await begin(built.app.server, head('GET /'))
        await client.receives('ok')
        const disposed = hooks.dispose()
        await sleep(50)
        client.received = ''
        client.send(head('GET /'))
        await disposed
        expect(await client.closed).to.match(/^HTTP\/1.1 200.*Connection: close.*ok$/s)
      })

      it('serves the request that follows a long download', async () => {
        const built = create()
        const rows = new PassThrough()
        built.app.get('/export', async () => rows)
        const { hooks } = await serve(built, { idleGraceMs: 60_000 })
        const { client } = await begin(built.app.server, head('GET /export'))
        rows.write('row')
        await client.receives('row')
        const disposed = hooks.dispose()
        await sleep(1100)
        rows.end()
        await client.receives('0\r\n\r\n')
        client.send(head('GET /'))
        await disposed
        expect(await client.closed).to.match(/ok$/)
      })

      it('runs onClose after a handler whose client has left', async () => {
        const built = create()
        const { hooks } = await serve(built)
        const { client, response } = await begin(built.app.server, SLOW)
        client.socket.destroy()
        await once(response, 'close')
        const disposed = hooks.dispose()
        await sleep(150)
        built.release()
        await disposed
        expect(built.log).to.eql(['began', 'handled', 'onClose'])
        expect(hooks.cuts).to.eql([])
      })

      it("awaits the requests of localhost's second listener", async function () {
        if (process.platform === 'darwin') this.skip() // It has only one IPv4 loopback address.
        resolveLocalhostTwice()
        const built = create()
        const { hooks, port } = await serve(built, { idleGraceMs: 60_000 }, 'localhost')
        const [busy, idle] = [
          await connect(port, { host: SECOND_HOST }),
          await connect(port, { host: SECOND_HOST }),
        ]
        busy.send(SLOW)
        await until(() => built.log.includes('began'))
        const disposed = hooks.dispose()
        await untilRefused(port, { host: SECOND_HOST })
        idle.send(head('GET /'))
        expect(await idle.closed).to.match(/ok$/)
        await sleep(50)
        built.release()
        await disposed
        expect(await busy.closed).to.match(/late$/)
        expect(built.log).to.eql(['began', 'handled', 'onClose'])
      })
    })
  }

  it('lets preClose end a long poll and an endless stream', async () => {
    const built = build()
    const feed = new PassThrough()
    built.app.get('/feed', async () => feed)
    built.app.addHook('preClose', async () => {
      built.release()
      feed.end('bye')
    })
    const { hooks } = await serve(built)
    const poll = await begin(built.app.server, SLOW)
    const stream = await begin(built.app.server, head('GET /feed'))
    feed.write('hello')
    await stream.client.receives('hello')
    await hooks.dispose()
    expect(await poll.client.closed).to.match(/late$/)
    expect(await stream.client.closed).to.match(/bye\r\n0\r\n\r\n$/)
  })

  it('runs each preClose hook once, on its own scope, past one that fails or hangs', async () => {
    const built = build({ pluginTimeout: 200 })
    const { app, log } = built
    app.decorate('owner', 'root')
    app.addHook('preClose', () => Promise.reject(new Error('no')))
    app.addHook('preClose', (_done) => {})
    app.addHook('preClose', function (done) {
      setImmediate(() => done(void log.push(this.owner)))
    })
    app.register(async (scope) => {
      scope.decorate('owner', 'plugin').addHook('preClose', async function () {
        log.push(this.owner)
      })
    })
    const { hooks } = await serve(built)
    await hooks.dispose()
    expect(log).to.eql(['root', 'plugin', 'onClose'])
    expect(hooks.warnings).to.eql(Array(2).fill('a preClose hook failed or hung'))
  })

  it('is not held up by a socket that was upgraded before it attached', async () => {
    const { app, log } = build()
    await app.listen({ port: 0, host: HOST })
    const client = await connect(app.server.address().port)
    client.send(head('GET /', ...UPGRADE))
    const [, socket] = await once(app.server, 'upgrade')
    defer(() => socket.destroy())
    await attach(adapters.fastify(), app).dispose()
    expect(log).to.eql(['onClose'])
  })

  it('ends an event stream cleanly', async () => {
    const built = build()
    const events = new PassThrough()
    built.app.get('/events', (_, reply) => reply.type('text/event-stream').send(events))
    const { hooks } = await serve(built)
    const { client } = await begin(built.app.server, head('GET /events'))
    events.write('data: 1\n\n')
    await client.receives('data: 1')
    const disposed = hooks.dispose()
    events.write('late')
    await disposed
    expect(await client.closed).to.match(/late\r\n0\r\n\r\n$/)
  })

  it('lets @fastify/websocket close its clients, with a request in flight', async () => {
    const built = build()
    await built.app.register(websocket)
    built.app.get('/socket', { websocket: true }, () => {})
    const { hooks, port } = await serve(built)
    const socket = new WebSocket(`ws://${HOST}:${port}/socket`)
    await once(socket, 'open')
    const { client } = await begin(built.app.server, SLOW)
    const disposed = hooks.dispose()
    const [code] = await once(socket, 'close')
    built.release()
    await disposed
    expect(code).to.equal(1005) // A close frame, which the plugin sends without a code.
    expect(await client.closed).to.match(/late$/)
  })

  it('drains HTTP/2', async () => {
    const built = build({ http2: true })
    built.app.addHook('preClose', async () => built.release())
    const { hooks, port } = await serve(built)
    const session = http2.connect(`http://${HOST}:${port}`)
    defer(() => session.destroy())
    const stream = session.request({ ':method': 'POST', ':path': '/slow' }).end()
    await until(() => built.log.includes('began'))
    const disposed = hooks.dispose()
    expect(String(await stream.toArray())).to.equal('late')
    await disposed
    expect(built.log).to.eql(['began', 'handled', 'onClose'])
  })

  it("drains a serverFactory's server that Fastify was not told to listen on", async () => {
    const built = build({ serverFactory: (handler) => http.createServer(handler) })
    built.app.addHook('preClose', async () => {})
    const hooks = attach(adapters.fastify(), built.app)
    await built.app.ready()
    await listen(built.app.server)
    await begin(built.app.server, SLOW)
    const disposed = hooks.dispose()
    await sleep(50)
    built.release()
    await disposed
    expect(built.log).to.eql(['began', 'handled', 'onClose'])
  })

  it("drains when attached late, even to a plugin's instance", async () => {
    const { app, log, release } = build()
    let scope
    app.register(async (instance) => void (scope = instance))
    await app.listen({ port: 0, host: HOST })
    const { client } = await begin(app.server, SLOW)
    const disposed = attach(adapters.fastify(), scope).dispose()
    release()
    await disposed
    expect(await client.closed).to.match(/Connection: close.*late$/s)
    expect(log).to.eql(['began', 'handled', 'onClose'])
  })

  for (const lookups of [1, 2]) {
    it(`binds nothing more if stopped during lookup ${lookups} of a listen()`, async () => {
      const { app, log } = build()
      const hooks = attach(adapters.fastify(), app)
      const disposed = new Promise((resolve) => {
        let seen = 0
        resolveLocalhostTwice(() => ++seen === lookups && resolve(hooks.dispose()))
      })
      void app.listen({ port: 0 })
      await disposed
      await sleep(20)
      expect(app.addresses().filter(Boolean)).to.eql([])
      expect(log).to.eql(['onClose'])
    })
  }

  it('is clean for an app that never booted, or is closed already', async () => {
    const [unbooted, closed] = [build(), build()]
    const { hooks } = await serve(closed)
    await closed.app.close()
    await Promise.all([hooks.dispose(), attach(adapters.fastify(), unbooted.app).dispose()])
    expect([unbooted.log, closed.log]).to.eql([['onClose'], ['onClose']])
  })

  it('rejects if an onClose hook does', async () => {
    const built = build()
    built.app.addHook('onClose', () => Promise.reject(new Error('no')))
    const { hooks } = await serve(built)
    expect((await rejection(hooks.dispose())).message).to.equal('no')
  })

  it("leaves closeAllConnections to the application's own force hook", async () => {
    const built = build()
    const { hooks } = await serve(built)
    const { client } = await begin(built.app.server, SLOW)
    hooks.quiesce()
    built.app.server.closeAllConnections()
    expect(await client.closed).to.equal('')
  })

  it('runs onClose once forced', async () => {
    const built = build()
    const { hooks } = await serve(built)
    const { client } = await begin(built.app.server, SLOW)
    const disposed = hooks.dispose()
    hooks.force()
    await disposed
    expect(await client.closed).to.equal('')
    expect(built.log).to.eql(['began', 'onClose'])
  })

  it('warns of a Fastify that lacks a private member, and uses its own close', async () => {
    const { app, log } = build()
    const symbols = Object.getOwnPropertySymbols(app)
    delete app[symbols.find(({ description }) => description === 'fastify.serverBindings')]
    const hooks = attach(adapters.fastify(), app)
    await hooks.dispose()
    expect(hooks.warnings.join()).to.match(/a Fastify app .* no serverBindings/)
    expect(log).to.eql(['onClose'])
  })

  itClosesAStandIn(adapters.fastify(), sinon.stub().resolves())

  it('refuses a Node server, whose close() it could not await', () => {
    expect(() => adapters.fastify().attach(http.createServer())).to.throw('Use adapters.http()')
  })

  describe('in a container', () => {
    function contain({ app, log }, { port = 0, ...definition } = {}) {
      return createContainer({ timeoutMs: 5000 })
        .register('db', { create: () => ({}), dispose: () => log.push('db') })
        .register('app', {
          dependsOn: ['db'],
          create: () => app,
          start: () => app.listen({ port, host: HOST }),
          adapter: adapters.fastify(),
          ...definition,
        })
    }

    it('takes the thenable instance from create, and leaves it open to more routes', async () => {
      const built = build()
      const container = contain(built, { start: undefined })
      await container.start()
      container.resolve('app').get('/later', async () => 'later')
      expect((await built.app.inject('/later')).body).to.equal('later')
      await container.dispose()
      expect(built.log).to.eql(['onClose', 'db'])
    })

    it('fails the start on a taken port', async () => {
      const built = build()
      const error = await rejection(contain(built, { port: await takenPort() }).start())
      expect(error.cause.code).to.equal('EADDRINUSE')
      expect(built.log).to.eql(['onClose', 'db'])
    })

    it('tries a taken port again', async () => {
      const { app } = build()
      const ports = [await takenPort(), await takenPort(), 0]
      const container = createContainer().register('app', {
        value: app,
        start: () => app.listen({ port: ports.shift(), host: HOST }),
        retry: { attempts: 3, delayMs: 1 },
        adapter: adapters.fastify(),
      })
      await container.start()
      expect([app.server.listening, ports]).to.eql([true, []])
      await container.dispose()
    })

    it("drains under the definition's own dispose", async () => {
      const built = build({ forceCloseConnections: true })
      const container = contain(built, { dispose: (app) => app.close() })
      await container.start()
      const { client } = await begin(built.app.server, SLOW)
      const disposed = container.dispose()
      await sleep(50)
      built.release()
      await disposed
      expect(await client.closed).to.match(/late$/)
      expect(built.log).to.eql(['began', 'handled', 'onClose', 'db'])
    })

    const orders = {
      'container.dispose()': (_, container) => container.dispose(),
      'app.close()': (app) => app.close(),
      'container.dispose(), then app.close()': (app, container) =>
        Promise.all([container.dispose(), app.close()]),
      'app.close(), then container.dispose()': (app, container) =>
        Promise.all([app.close(), sleep(20).then(() => container.dispose())]),
    }
    for (const [order, shutDown] of Object.entries(orders)) {
      for (const inFlight of [false, true]) {
        it(`with @fastify/awilix: ${order}, ${inFlight ? 'busy' : 'idle'}`, async () => {
          const { app, log, release } = build()
          const container = contain({ app, log })
          app.register(fastifyAwilixPlugin, { container })
          // As a callback from a client library's socket does, this loses the async context.
          const elsewhere = AsyncResource.bind((done) => setImmediate(() => done()))
          app.addHook('onClose', (_, done) => elsewhere(done))
          await container.start()
          const busy = inFlight && (await begin(app.server, SLOW))
          const closed = shutDown(app, container)
          await sleep(50)
          release()
          await closed
          expect(container.report.ok).to.equal(true)
          expect(log).to.include.members(['onClose', 'db'])
          if (!busy) return
          expect(await busy.client.closed).to.match(/late$/)
          expect(log.slice(0, 2)).to.eql(['began', 'handled'])
        })
      }
    }

    it('lets any onClose hook dispose the container', async () => {
      const built = build()
      const container = contain(built)
      built.app.addHook('preClose', async () => {})
      built.app.addHook('onClose', () => container.dispose())
      await container.start()
      await begin(built.app.server, SLOW)
      const disposed = container.dispose()
      await sleep(50)
      built.release()
      await disposed
      expect(built.log).to.eql(['began', 'handled', 'onClose', 'db'])
    })
  })
})
