import { once } from 'node:events'
import { createServer } from 'node:http'
import { fastifyAwilixPlugin } from '@fastify/awilix'
import { inject, makeInvoker, scopePerRequest } from 'awilix-express'
import { expect } from 'chai'
import express from 'express'
import Fastify from 'fastify'
import { adapters, asFunction, asValue, createContainer } from 'winddown'
import { sleep } from '../support/parts.mjs'

const HOST = '127.0.0.1'

describe("awilix's framework plugins", () => {
  let log, container, arrived, release, released

  beforeEach(() => {
    log = []
    released = new Promise((resolve) => (release = resolve))
    container = createContainer().register({
      db: { create: async () => 'db', dispose: () => log.push('db') },
      session: asFunction(({ db, user }) => `${user} on ${db}`)
        .scoped()
        .disposer((session) => sleep(5).then(() => log.push(session))),
    })
  })
  afterEach(() => {
    release()
    return container.dispose()
  })

  const get = async (server, path) =>
    (await fetch(`http://${HOST}:${server.address().port}${path}`)).text()

  /** Holds a handler until the test releases it. */
  function hold() {
    arrived?.()
    return released
  }

  async function expectDrained(server) {
    const arrival = new Promise((resolve) => (arrived = resolve))
    const reply = get(server, '/ann')
    await arrival
    const stopped = container.dispose()
    await sleep(20)
    release()
    expect(await reply).to.equal('ann on db')
    await stopped
    expect(log).to.deep.equal(['ann on db', 'db'])
  }

  async function expectSeparateScopes(server) {
    const users = ['ann', 'bob', 'cy']
    let waiting = 0
    arrived = () => ++waiting === users.length && release()
    const replies = await Promise.all(users.map((user) => get(server, `/${user}`)))
    expect(replies).to.deep.equal(users.map((user) => `${user} on db`))
    return replies
  }

  describe('@fastify/awilix', () => {
    function buildApp() {
      return Fastify({ forceCloseConnections: true })
        .register(fastifyAwilixPlugin, { container })
        .get('/:user', async ({ diScope, params }) => {
          diScope.register('user', asValue(params.user))
          await hold()
          return diScope.resolve('session')
        })
    }

    async function startAsComponent() {
      container.register('app', {
        create: buildApp,
        start: (app) => app.listen({ host: HOST, port: 0 }),
        adapter: adapters.fastify(),
      })
      await container.start()
      return container.cradle.app.server
    }

    it('gives each request a scope, and closes the container with the app', async () => {
      await container.start()
      const app = buildApp()
      await app.listen({ host: HOST, port: 0 })
      const sessions = await expectSeparateScopes(app.server).finally(() => app.close())
      expect(log.pop()).to.equal('db')
      expect(log).to.have.members(sessions)
    })

    it('closes a scope with its reply', async () => {
      const server = await startAsComponent()
      const closed = new Promise((resolve) => {
        container.register(
          'session',
          asFunction(() => 'one')
            .scoped()
            .disposer(resolve),
        )
      })
      release()
      await get(server, '/ann')
      expect(await closed).to.equal('one')
      expect(container.state).to.equal('running')
    })

    it('serves a request in flight when Fastify is a component', async () => {
      await expectDrained(await startAsComponent())
    })

    it('runs the asyncInit and asyncDispose options of a resolver', async () => {
      const consumer = ({ db }) => ({
        open: () => log.push(`open on ${db}`),
        close: async () => log.push('close'),
      })
      const options = { lifetime: 'SINGLETON', asyncInit: 'open', asyncDispose: 'close' }
      container.register('consumer', asFunction(consumer, options))
      await startAsComponent()
      await container.dispose()
      expect(log).to.deep.equal(['open on db', 'close', 'db'])
    })
  })

  describe('awilix-express', () => {
    async function startServer() {
      const controller = (cradle) => ({
        async show(_, response) {
          await hold()
          response.send(cradle.session)
        },
      })
      const identify = () => (request, _, next) => {
        request.container.register('user', asValue(request.params.user))
        next()
      }
      const app = express().use(scopePerRequest(container))
      app.get('/:user', inject(identify), makeInvoker(controller)('show'))
      container.register('server', {
        create: () => createServer(app),
        start: (server) => once(server.listen(0, HOST), 'listening'),
        adapter: adapters.http(),
      })
      await container.start()
      return container.cradle.server
    }

    it('gives each request a scope', async () => {
      await expectSeparateScopes(await startServer())
    })

    it('serves a request in flight, and closes the scope that it never disposes', async () => {
      // Such a scope is held weakly, so the test keeps it from being collected.
      const server = await startServer()
      const requests = []
      server.on('request', (request) => requests.push(request))
      await expectDrained(server)
      expect(requests[0].container.cache.size).to.equal(0)
    })
  })
})
