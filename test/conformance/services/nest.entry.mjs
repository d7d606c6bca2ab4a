import { get } from 'node:http'
import { text } from 'node:stream/consumers'
import { load } from '../harness/libraries.mjs'

/** Applies a method decorator, as TypeScript would. */
export function decorate(Class, name, decorator) {
  decorator(Class.prototype, name, Object.getOwnPropertyDescriptor(Class.prototype, name))
}

export function moduleOf(metadata) {
  class AppModule {}
  load('@nestjs/common').Module(metadata)(AppModule)
  return AppModule
}

export function createApp(platform, metadata) {
  const { ExpressAdapter, FastifyAdapter } = load(`@nestjs/platform-${platform}`)
  const adapter = new (ExpressAdapter ?? FastifyAdapter)()
  const options = { logger: false, abortOnError: false }
  return load('@nestjs/core').NestFactory.create(moduleOf(metadata), adapter, options)
}

function controllerOf(world) {
  const { Controller, Get, Param } = load('@nestjs/common')
  class Orders {
    async place(id) {
      await world.handle(Number(id))
      return 'served'
    }
  }
  Param('id')(Orders.prototype, 'place', 0)
  decorate(Orders, 'place', Get(':id'))
  Controller()(Orders)
  return Orders
}

async function call(id, { host, port }) {
  try {
    return await text(
      await new Promise((resolve, reject) => {
        get({ host, port, path: `/${id}` }, resolve).on('error', reject)
      }),
    )
  } catch (error) {
    if (error.code === 'ECONNREFUSED') return 'refused'
    throw error
  }
}

export default ['express', 'fastify'].map((platform) => ({
  name: `a NestJS app on ${platform}`,
  library: '@nestjs/core',
  adapter: 'nest',
  stub: 'close',
  open: (world) => createApp(platform, { controllers: [controllerOf(world)] }),
  start: (app, { host, port }) => app.listen(port, host),
  call,
  close: (app) => app.close(),
}))
