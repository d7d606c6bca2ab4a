import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import { ignore } from '../../stack/support/hooks.mjs'
import { load } from '../harness/libraries.mjs'
import { startRabbit } from './support/servers.mjs'

export const connect = ({ url }, options) =>
  load('amqplib').connect(url, { noDelay: true, ...options })
export const encode = (id) => Buffer.from(String(id))
export const idOf = (message) => Number(message.content)

/** A server, with `channel`: one that no scenario cuts. */
async function rabbitServer() {
  const server = await startRabbit()
  const other = await connect(server)
  const channel = await other.createConfirmChannel()
  return { ...server, channel, kill: () => other.close().then(server.kill) }
}

async function takeAll({ server, name }) {
  // The broker puts back the messages of a closed channel a moment after the close.
  await sleep(50)
  const ids = []
  for (let message; (message = await server.channel.get(name, { noAck: true }));) {
    ids.push(idOf(message))
  }
  return ids
}

export const connection = {
  library: 'amqplib',
  adapter: 'amqp',
  stub: 'close',
  server: rabbitServer,
  atOnce: 5,
  prepare: ({ server, name }) => server.channel.assertQueue(name),
  open: connect,
  close: (model) => model.close(),
  skip: { unreached: 'connect() gives no object until it has connected' },
}

export const manager = {
  ...connection,
  library: 'amqp-connection-manager',
  open: ({ url }) =>
    load('amqp-connection-manager').connect(url, {
      reconnectTimeInSeconds: 0.1,
      connectionOptions: { noDelay: true },
    }),
  skip: {},
}

const consumes = {
  send(ids, { server, name }) {
    for (const id of ids) server.channel.sendToQueue(name, encode(id))
    return server.channel.waitForConfirms()
  },
  left: takeAll,
}

/** `handler` gets the world and the channel, and returns the function for `consume()`. */
export function consumerWith(handler, options) {
  return {
    ...connection,
    ...consumes,
    async start(model, world) {
      const channel = await model.createChannel()
      await channel.prefetch(5)
      await channel.consume(world.name, handler(world, channel), options)
    },
  }
}

export function wrapperWith(handler, options) {
  return {
    ...manager,
    ...consumes,
    async start(owner, world) {
      const wrapper = owner.createChannel().on('error', ignore)
      await wrapper.waitForConnect()
      await wrapper.consume(world.name, handler(world, wrapper), { prefetch: 5, ...options })
    },
  }
}

export const acksLast = (world, channel) => async (message) => {
  await world.handle(idOf(message))
  channel.ack(message)
}

export default [
  { ...consumerWith(acksLast), name: 'an AMQP consumer' },
  { ...wrapperWith(acksLast), name: 'a managed AMQP consumer' },
  {
    ...connection,
    name: 'an AMQP publisher with confirms',
    start: async (model, world) => (world.channel = await model.createConfirmChannel()),
    write: (_, id, { channel, name }) =>
      promisify(channel.sendToQueue).call(channel, name, encode(id), {}),
    stored: takeAll,
  },
  {
    ...manager,
    name: 'a managed AMQP publisher',
    start: (owner, world) =>
      (world.wrapper = owner.createChannel().on('error', ignore)).waitForConnect(),
    write: (_, id, { wrapper, name }) => wrapper.sendToQueue(name, encode(id)),
    stored: takeAll,
  },
]
