// Fastify on a free loopback port, with @fastify/awilix giving each request a scope of `entrant`'s.
import { fastifyAwilixPlugin } from '@fastify/awilix'
import Fastify from 'fastify'

const { entrant } = JSON.parse(process.argv[2])
const app = Fastify()

if (entrant === 'bare') {
  app.get('/', (_, reply) => void reply.send('ok'))
} else {
  const { default: program } = await import(`../containers/${entrant}.js`)
  const { container, asValue } = await program.resolvers()
  await app.register(fastifyAwilixPlugin, { container })
  app.get('/', (request, reply) => {
    const { user } = request.diScope.register('user', asValue(request)).resolve('handler')
    void reply.send(user === request ? 'ok' : new Error('The user of another request'))
  })
}
await app.listen({ host: '127.0.0.1', port: 0 })

process.on('disconnect', () => process.exit(1))
process.on('message', () => process.send(process.cpuUsage()))
process.send({ port: app.server.address().port })
