import { expect } from 'chai'
import { once } from 'node:events'
import http from 'node:http'
import sinon from 'sinon'
import { adapters } from 'winddown'
import { WebSocket, WebSocketServer } from 'ws'
import {
  attach,
  begin,
  cleanUp,
  connect,
  head,
  HOST,
  listen,
  outlasts,
  rejection,
  takenPort,
  UPGRADE,
} from './http-support.mjs'

async function serve(options) {
  const server = http.createServer()
  const wss = new WebSocketServer({ server, ...options })
  const [httpHooks, hooks] = [attach(adapters.http(), server), attach(adapters.ws(), wss)]
  return { server, wss, httpHooks, hooks, port: await listen(server) }
}

/** `code` resolves with the code that the client was closed with. */
async function open(port) {
  const socket = new WebSocket(`ws://${HOST}:${port}`)
  await once(socket, 'open')
  return { socket, code: once(socket, 'close').then(([code]) => code) }
}

async function openMute(port) {
  const client = await connect(port)
  client.send(head('GET /', ...UPGRADE))
  await client.receives('101')
  return client
}

describe('adapters.ws', () => {
  afterEach(() => sinon.restore())
  afterEach(cleanUp)

  for (const clientTracking of [true, false]) {
    it(`closes each client with 1001, with clientTracking ${clientTracking}`, async () => {
      const { server, hooks, port } = await serve({ clientTracking })
      const clients = [await open(port), await open(port)]
      expect(hooks.pending()).to.equal('2 clients')
      await hooks.dispose()
      expect(await Promise.all(clients.map(({ code }) => code))).to.eql([1001, 1001])
      expect(hooks.pending()).to.equal(undefined)
      expect(server.listening).to.equal(true)
    })
  }

  it('gives a silent client a second', async () => {
    const { hooks, port } = await serve()
    const mute = await openMute(port)
    const clock = sinon.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })
    const disposed = hooks.dispose()
    await clock.tickAsync(999)
    expect(await outlasts(disposed, 20)).to.equal(true)
    await clock.tickAsync(1)
    await Promise.all([disposed, mute.closed])
    expect(clock.countTimers()).to.equal(0)
  })

  it('drops a silent client when forced', async () => {
    const { hooks, port } = await serve()
    const mute = await openMute(port)
    hooks.force()
    await mute.closed
    await hooks.dispose()
    expect(hooks.pending()).to.equal(undefined)
  })

  it('says goodbye even if the HTTP server, in the same level, goes first', async () => {
    const { server, httpHooks, hooks, port } = await serve()
    const { code } = await open(port)
    await Promise.all([httpHooks.dispose(), hooks.dispose()])
    expect(await code).to.equal(1001)
    expect(server.listening).to.equal(false)
  })

  it("leaves the HTTP server's requests alone", async () => {
    const { server, httpHooks, hooks, port } = await serve()
    await open(port)
    const { client, response } = await begin(server, head('GET /slow'))
    httpHooks.quiesce()
    await hooks.dispose()
    response.end('late')
    await httpHooks.dispose()
    expect(await client.closed).to.match(/late$/)
  })

  it('drains the HTTP server that ws made for its own port', async () => {
    const wss = new WebSocketServer({ port: 0, host: HOST })
    const hooks = attach(adapters.ws(), wss)
    await hooks.ready()
    const { port } = wss.address()
    const silent = await connect(port)
    const { code } = await open(port)
    await hooks.dispose()
    await silent.closed
    expect(await code).to.equal(1001)
    expect(hooks.pending()).to.equal(undefined)
    expect((await rejection(connect(port))).code).to.equal('ECONNREFUSED')
  })

  it('fails the start if its own port is taken', async () => {
    const hooks = attach(
      adapters.ws(),
      new WebSocketServer({ port: await takenPort(), host: HOST }),
    )
    for (let tries = 0; tries < 2; tries++) {
      expect((await rejection(hooks.ready())).code).to.equal('EADDRINUSE')
    }
    await hooks.dispose()
  })

  it('is clean if closed already', async () => {
    const { wss, hooks } = await serve()
    wss.close()
    await once(wss, 'close')
    expect(await hooks.dispose()).to.eql(undefined)
  })

  it('closes a stand-in at once, with no time passing', async () => {
    const clock = sinon.useFakeTimers()
    const close = sinon.stub().yields()
    await adapters.ws().attach({ close }).dispose()
    expect([close.callCount, clock.countTimers()]).to.eql([1, 0])
  })

  it('is named to whoever picks another adapter', () => {
    const wss = new WebSocketServer({ noServer: true })
    expect(() => adapters.http().attach(wss)).to.throw('Use adapters.ws()')
  })
})
