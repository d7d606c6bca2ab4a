import { once } from 'node:events'
import { createServer } from 'node:http'
import { connect } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect } from 'chai'
import express from 'express'
import Fastify from 'fastify'
import { adapters, createContainer, probes } from 'winddown'
import { eventually, findProgram, runToEnd } from './support/programs.mjs'
import { freePort, host } from './support/servers.mjs'

const onNode = (create) => ({
  create,
  listen: (it, port) => it.listen(port, host),
  adapter: adapters.http(),
})
const onFastify = (wrap) => ({
  create(routes) {
    const app = Fastify().addHook('onSend', () => sleep(1))
    for (const [path, probe] of Object.entries(routes)) app.get(path, wrap(probe))
    return app
  },
  listen: (app, port) => app.listen({ host, port }),
  adapter: adapters.fastify(),
})

const SERVERS = {
  'node:http': onNode((routes) =>
    createServer((request, response) => routes[request.url](request, response)),
  ),
  Express: onNode((routes) => {
    const app = express()
    for (const [path, probe] of Object.entries(routes)) app.get(path, probe)
    return createServer(app)
  }),
  Fastify: onFastify((probe) => probe),
  'Fastify, from an async handler': onFastify(
    (probe) => async (request, reply) => probe(request, reply),
  ),
}

async function serve({ create, listen, adapter }, parts, options) {
  const port = await freePort()
  const container = createContainer(options).register(parts)
  const { readiness, liveness, health } = probes(container)
  container.register('server', {
    create: () => create({ '/readyz': readiness, '/livez': liveness, '/healthz': health }),
    start: (server) => listen(server, port),
    adapter,
  })
  await container.start()
  return { container, port }
}

describe('probes', () => {
  for (const [name, server] of Object.entries(SERVERS)) {
    it(`answer curl under ${name}`, async () => {
      let isUp = false
      async function check() {
        await sleep(5)
        if (!isUp) throw new Error('password "secret" was refused')
      }
      const db = { value: {}, check }
      const { container, port } = await serve(server, { db }, { drainDelayMs: 1500 })
      const curl = (path) =>
        runToEnd(findProgram('curl'), [
          '-s',
          '--noproxy',
          '*',
          '-w',
          ' %{http_code}',
          `http://${host}:${port}${path}`,
        ])
      try {
        expect(await curl('/readyz')).to.equal('unhealthy 503')
        expect(await curl('/livez')).to.equal('running 200')
        expect(await curl('/healthz'))
          .to.match(/"name":"db","ok":false.* 503$/)
          .and.not.include('secret')
        isUp = true
        await eventually(async () => (await sleep(200), (await curl('/readyz')) === 'running 200'))
        expect(await curl('/healthz')).to.match(/^\{"ok":true,"ready":true.* 200$/)
        void container.dispose()
        const replies = await Promise.all([curl('/readyz'), curl('/livez')])
        expect(replies).to.eql(['stopping 503', 'stopping 200'])
      } finally {
        await container.dispose()
      }
    })
  }

  it('run each check at most once a second under 10,000 requests a second', async () => {
    const runs = { db: [], cache: [] }
    const part = (name, critical) => ({
      value: {},
      critical,
      check: () => (runs[name].push(performance.now()), sleep(1)),
    })
    const parts = { db: part('db', true), cache: part('cache', false) }
    const { container, port } = await serve(SERVERS['node:http'], parts)
    // Pipelined, so that the client takes little of the CPU.
    const pair = ['/readyz', '/healthz'].map((path) => `GET ${path} HTTP/1.1\r\nhost: a\r\n\r\n`)
    const socket = connect(port, host).setEncoding('latin1')
    let replies = ''
    socket.on('data', (text) => (replies += text))
    const begunAt = performance.now()
    for (let batch = 1; batch <= 300; batch++) {
      socket.write(pair.join('').repeat(50))
      await sleep(Math.max(0, begunAt + batch * 10 - performance.now()))
    }
    socket.write('GET /livez HTTP/1.1\r\nhost: a\r\nconnection: close\r\n\r\n')
    await once(socket, 'close')
    const seconds = (performance.now() - begunAt) / 1000
    await container.dispose()

    expect(replies.match(/HTTP\/1\.1 200 /g).length).to.equal(30_001)
    for (const times of Object.values(runs)) {
      expect(times.length).to.be.above(1)
      times.slice(1).forEach((time, last) => expect(time - times[last]).to.be.at.least(1000))
    }
    console.log(`      ${Math.round(30_000 / seconds)} requests a second, ${runs.db.length} runs`)
  })
})

describe('a server on a taken port', () => {
  for (const name of ['node:http', 'Fastify']) {
    for (const field of ['create', 'value']) {
      it(`can be resolved again: ${name} as ${field}`, async () => {
        const { create, listen, adapter } = SERVERS[name]
        const port = await freePort()
        const holder = createServer().listen(port, host)
        await once(holder, 'listening')
        const container = createContainer().register('server', {
          [field]: field === 'create' ? () => create({}) : create({}),
          start: (server) => listen(server, port),
          adapter,
        })
        const attempt = () =>
          container.resolveAsync('server').then(
            () => 'ready',
            ({ code }) => code,
          )
        try {
          expect([await attempt(), await attempt()]).to.eql(['EADDRINUSE', 'EADDRINUSE'])
          await once(holder.close(), 'close')
          expect(await attempt()).to.equal('ready')
        } finally {
          holder.close()
          await container.dispose()
        }
      })
    }
  }
})
