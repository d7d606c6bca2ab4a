import { adapters, createContainer, shutdownOnSignal } from 'winddown'

export default function install({ server, fastify, pool }) {
  const container = createContainer()
    .register('pool', { value: pool, adapter: adapters.pg() })
    .register('server', {
      value: fastify ?? server,
      adapter: fastify ? adapters.fastify() : adapters.http(),
    })
  shutdownOnSignal(container)
}
