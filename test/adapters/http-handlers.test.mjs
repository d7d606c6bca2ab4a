// Handlers that outlive their reply or their client.
import { fastifyAwilixPlugin } from '@fastify/awilix'
import { asFunction, createContainer as createAwilix } from 'awilix'
import { expect } from 'chai'
import Fastify from 'fastify'
import { once } from 'node:events'
import http from 'node:http'
import http2 from 'node:http2'
import { PassThrough } from 'node:stream'
import sinon from 'sinon'
import { adapters, createContainer } from 'winddown'
import {
  attach,
  begin,
  cleanUp,
  defer,
  head,
  HOST,
  listen,
  outlasts,
  sleep,
  until,
} from './http-support.mjs'

const WRITE = head('POST /pay', 'Content-Length: 0')

async function serve(context, server = http.createServer()) {
  const hooks = attach(adapters.http(), server, context)
  return { server, hooks, port: await listen(server) }
}

function leave({ client, response }) {
  client.socket.destroy()
  return once(response, 'close')
}

describe('the handlers of a server', () => {
  afterEach(() => sinon.restore())
  afterEach(cleanUp)

  it('are noted as work just before they run, and when they end', async () => {
    const log = []
    const { server } = await serve({ noteWork: () => log.push('work') })
    const clock = sinon.useFakeTimers({ toFake: ['performance'] })
    server.on('request', (_, response) => {
      log.push('handler')
      clock.tick(10)
      response.on('close', () => clock.tick(10))
    })
    await once((await begin(server, head('GET /'))).response.end(), 'close')
    const abandoned = await begin(server, WRITE)
    await leave(abandoned)
    abandoned.response.end()
    expect(log).to.eql(['work', 'handler', 'work', 'work', 'handler', 'work'])
  })

  it('are assumed only if the adapter met a listening server in the tick of the stop', async () => {
    const calls = []
    for (const isSameTick of [true, false]) {
      const [server, noteWork] = [http.createServer(), sinon.spy()]
      await listen(server)
      const hooks = attach(adapters.http(), server, { noteWork })
      if (!isSameTick) await sleep(0)
      await hooks.dispose()
      calls.push(noteWork.callCount)
    }
    expect(calls).to.eql([1, 0])
  })

  it('go through an emit that was patched after the adapter attached', async () => {
    const { server } = await serve()
    const emit = sinon.spy(http.Server.prototype, 'emit')
    await begin(server, head('GET /'))
    expect(emit.withArgs('request').callCount).to.equal(1)
  })

  it('are seen to end in end(await body), after their client has left', async () => {
    const { server, hooks } = await serve()
    const exchange = await begin(server, WRITE)
    exchange.response.end(await leave(exchange).then(() => 'late'))
    expect(hooks.pending()).to.equal(undefined)
  })

  it('are seen to end in end(await body) over HTTP/2', async () => {
    const { server, hooks, port } = await serve({}, http2.createServer())
    const session = http2.connect(`http://${HOST}:${port}`)
    session.request({ ':method': 'POST' }, { endStream: true }).on('error', () => {})
    const [, response] = await once(server, 'request')
    session.destroy()
    response.end(await once(response, 'close').then(() => 'late'))
    expect(hooks.pending() ?? '').not.to.include('request')
  })

  it('fail the check of a server that has stopped listening', async () => {
    const { server, hooks } = await serve()
    await hooks.check()
    await attach(adapters.http(), http.createServer()).check()
    server.close()
    expect(await hooks.check().catch(String)).to.include('has stopped listening')
  })

  describe('of event streams', () => {
    async function stream() {
      const { server, hooks } = await serve()
      const clock = sinon.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] })
      const exchange = await begin(server, head('GET /answer'))
      exchange.response.writeHead(200, { 'Content-Type': 'text/event-stream' })
      async function writeFor(seconds) {
        for (let n = 0; n < 2 * seconds; n++) {
          exchange.response.write('data: token\n\n')
          // Node 26 sends it in the next tick.
          await sleep(0)
          clock.tick(500)
        }
      }
      return { ...exchange, hooks, clock, writeFor }
    }

    it('are ended at once after a silent second', async () => {
      const { hooks, clock, response, writeFor } = await stream()
      await writeFor(1)
      clock.tick(600)
      const disposed = hooks.dispose()
      expect(response.writableEnded).to.equal(true)
      await once(response, 'close')
      clock.tick(200)
      await disposed
      expect(hooks.cuts).to.eql([])
    })

    it('get a third of the deadline, are then listed, and may still finish', async () => {
      const { hooks, clock, client, response, writeFor } = await stream()
      await writeFor(1)
      const disposed = hooks.dispose()
      await writeFor(9.5)
      expect(response.writableEnded).to.equal(false)
      await writeFor(3)
      expect(await client.closed).to.match(/0\r\n\r\n$/)
      expect(await outlasts(disposed, 10)).to.equal(true)
      clock.tick(600)
      await disposed
      expect(hooks.cuts).to.eql(['1 event stream that had not finished, first GET /answer'])
    })

    it('are waited for while they write, after their client has left', async () => {
      const exchange = await stream()
      await exchange.writeFor(1)
      await leave(exchange)
      const disposed = exchange.hooks.dispose()
      await exchange.writeFor(3)
      expect(await outlasts(disposed, 10)).to.equal(true)
      exchange.response.end()
      await disposed
      expect(exchange.hooks.cuts).to.eql([])
    })
  })

  describe('under Fastify', () => {
    const closers = {
      'container.dispose()': (_, container) => container.dispose(),
      'app.close()': (app) => app.close(),
      'both at once': (app, container) => Promise.all([app.close(), container.dispose()]),
    }
    for (const [how, close] of Object.entries(closers)) {
      it(`finish their work and their onResponse hooks before onClose, on ${how}`, async () => {
        const log = []
        const app = Fastify()
        app.post('/pay', (_, reply) => {
          reply.code(202).send()
          setTimeout(() => log.push('work'), 40)
        })
        app.addHook('onResponse', () => sleep(80).then(() => log.push('onResponse')))
        app.addHook('onClose', async () => log.push('onClose'))
        const container = createContainer({ quietMs: 250 }).register('app', {
          create: () => app,
          start: () => app.listen({ port: 0, host: HOST }),
          adapter: adapters.fastify(),
        })
        await container.start()
        defer(() => container.dispose())
        const { client } = await begin(app.server, WRITE)
        await client.receives('202')
        client.socket.destroy()
        await close(app, container)
        expect(log).to.eql(['work', 'onResponse', 'onClose'])
      })
    }

    for (const when of ['before', 'after']) {
      it(`have their @fastify/awilix scope disposed, if attached ${when} the start`, async () => {
        const [app, dispose, replies] = [Fastify(), sinon.spy(), []]
        const container = createAwilix()
        container.register(
          'client',
          asFunction(() => ({}))
            .scoped()
            .disposer(dispose),
        )
        app.register(fastifyAwilixPlugin, { container })
        app.register(async (plugin) => {
          plugin.post('/pay', (request, reply) => {
            request.diScope.resolve('client')
            replies.push(reply)
          })
        })
        if (when === 'before') attach(adapters.fastify(), app)
        await app.listen({ port: 0, host: HOST })
        if (when === 'after') attach(adapters.fastify(), app)

        await leave(await begin(app.server, WRITE))
        await sleep(10)
        expect(dispose.callCount).to.equal(0)
        replies[0].send('late')
        await until(() => dispose.callCount === 1)

        const download = await begin(app.server, WRITE)
        await until(() => replies.length === 2)
        const rows = new PassThrough()
        replies[1].send(rows)
        rows.write('row')
        await download.client.receives('row')
        await leave(download)
        await until(() => dispose.callCount === 2)
      })
    }
  })
})
