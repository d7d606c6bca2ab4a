import { once } from 'node:events'
import http from 'node:http'
import { promisify } from 'node:util'
import { load } from '../harness/libraries.mjs'

/** A POST on a fresh connection. */
function call(id, { host, port }) {
  return new Promise((resolve, reject) => {
    const request = http.request({ host, port, method: 'POST', path: `/${id}`, agent: false })
    request.on('response', (response) => {
      if (response.statusCode !== 200) reject(new Error(`HTTP ${response.statusCode}`))
      response.on('error', reject).on('end', () => resolve('served'))
      response.resume()
    })
    request.on('error', (error) =>
      error.syscall === 'connect' ? resolve('refused') : reject(error),
    )
    request.end()
  })
}

const handlerOf = (world) => (request, response) =>
  void world.handle(Number(request.url.slice(1))).then(() => response.end())

const nodeServer = {
  adapter: 'http',
  stub: 'close',
  start: (server, { port, host }) => once(server.listen(port, host), 'listening'),
  close: (server) => promisify(server.close.bind(server))(),
  call,
}

export const fastifyEntries = ['fastify', 'fastify-4.15'].map((library) => ({
  name: 'a Fastify app',
  library,
  adapter: 'fastify',
  stub: 'close',
  open(world) {
    const app = load(library)()
    app.post('/:id', ({ params }) => world.handle(Number(params.id)).then(() => 'ok'))
    return app
  },
  start: (app, { port, host }) => app.listen({ port, host }),
  close: (app) => app.close(),
  call,
}))

export default [
  { ...nodeServer, name: 'node:http', open: (world) => http.createServer(handlerOf(world)) },
  {
    ...nodeServer,
    name: 'an Express server',
    library: 'express',
    open: (world) => http.createServer(load('express')().use(handlerOf(world))),
  },
  ...fastifyEntries,
]
