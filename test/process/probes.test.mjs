import { once } from 'node:events'
import { createServer } from 'node:http'
import { expect } from 'chai'
import express from 'express'
import Fastify from 'fastify'
import sinon from 'sinon'
import { createContainer, probes, registerGracefulShutdown } from 'winddown'

const SERVERS = {
  'node:http': ({ readiness, liveness }) =>
    createServer((req, res) => (req.url === '/ready' ? readiness : liveness)(req, res)),
  Express: ({ readiness, liveness }) =>
    createServer(express().get('/ready', readiness).get('/live', liveness)),
  async Fastify({ readiness, liveness }) {
    const app = Fastify().get('/ready', readiness).get('/live', liveness)
    await app.ready()
    return app.server
  },
}

describe('probes', () => {
  let server

  afterEach(() => {
    sinon.restore()
    server.close().closeAllConnections()
  })

  async function mount(kind, handlers) {
    server = await SERVERS[kind](handlers)
    await once(server.listen(0, '127.0.0.1'), 'listening')
  }

  async function ask() {
    const get = (path) => fetch(`http://127.0.0.1:${server.address().port}${path}`)
    const [ready, live] = await Promise.all([get('/ready'), get('/live')])
    expect(ready.headers.get('cache-control')).to.equal('no-store')
    return [await ready.text(), ready.status, live.status]
  }

  for (const kind of Object.keys(SERVERS)) {
    it(`follow the container's state on ${kind}`, async () => {
      const seen = []
      const look = async () => void seen.push(await ask())
      const container = createContainer().register('a', { create: look, dispose: look })
      await mount(kind, probes(container))
      await look()
      await container.start()
      await look()
      await container.dispose()
      await look()
      expect(seen).to.eql([
        ['idle', 503, 200],
        ['starting', 503, 200],
        ['running', 200, 200],
        ['stopping', 503, 200],
        ['stopped', 503, 503],
      ])
    })
  }

  it('come with the one-call API', async () => {
    sinon.stub(process, 'exit')
    const seen = []
    const pool = { end: async () => seen.push(await ask()) }
    const handle = registerGracefulShutdown({ pool, logger: false })
    await mount('Express', handle.probes)
    seen.push(await ask())
    await handle.shutdown()
    expect(seen).to.eql([
      ['running', 200, 200],
      ['stopping', 503, 200],
    ])
  })
})
