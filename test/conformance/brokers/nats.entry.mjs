import { ignore } from '../../stack/support/hooks.mjs'
import * as nats from './support/nats.mjs'

const { encode, idOf } = nats

export const connection = {
  library: nats.library,
  adapter: 'nats',
  stub: 'drain',
  server: nats.natsServer,
  atOnce: 5,
  open: nats.connect,
  close: (nc) => nc.drain(),
  skip: { unreached: 'connect() gives no object until it has connected' },
}

export async function loop(source, handle) {
  for await (const message of source) await handle(message)
}

export function replying(world) {
  return async (message) => {
    await world.handle(idOf(message))
    message.respond(encode('served'))
  }
}

export function acknowledging(world) {
  return async (message) => {
    await world.handle(idOf(message))
    message.ack()
  }
}

const responder = {
  ...connection,
  call: (id, { server, name }) =>
    server.other.request(name, encode(id), { timeout: 4000 }).then(
      () => 'served',
      (error) => {
        if (/503|no responders/.test(error.message)) return 'refused'
        throw error
      },
    ),
  leaks: { hung: "The caller's own timeout" },
}

export const coreCallback = {
  ...responder,
  name: 'a NATS subscription with a callback',
  start(nc, world) {
    nc.subscribe(world.name, { callback: (_, message) => replying(world)(message) })
    return nc.flush()
  },
}

export const coreLoop = {
  ...responder,
  name: 'a NATS subscription with a loop',
  start(nc, world) {
    void loop(nc.subscribe(world.name), replying(world))
    return nc.flush()
  },
}

export const stream = {
  ...connection,
  prepare: nats.addStream,
  send: nats.sendToStream,
  left: nats.inStream,
}

export const streamCallback = {
  ...stream,
  name: 'a JetStream callback, through its connection',
  async start(nc, world) {
    const consumer = await nats.consumerOf(nc, world)
    await consumer.consume({ max_messages: 10, callback: acknowledging(world) })
  },
}

export const streamLoop = {
  ...stream,
  name: 'a JetStream loop, through its connection',
  leaks: { hung: 'Only the end of its loop stops its heartbeat timer' },

  async start(nc, world) {
    const consumer = await nats.consumerOf(nc, world)
    void loop(await consumer.consume({ max_messages: 10 }), acknowledging(world))
  },
}

export const streamMessages = {
  ...stream,
  name: 'the messages of a JetStream loop',
  stub: 'close',
  leaks: { load: 'Its connection is left to reconnect' },

  async prepare(world) {
    await nats.addStream(world)
    world.nc = await nats.connect(world)
    world.defer(() => world.nc.close())
  },
  open: async (world) => (await nats.consumerOf(world.nc, world)).consume({ max_messages: 10 }),
  start: (messages, world) => void loop(messages, acknowledging(world)).catch(ignore),
  close: (messages) => messages.close(),
}

const publisher = {
  ...connection,
  name: 'a JetStream publisher',
  prepare: nats.addStream,
  write: (nc, id, { name }) => nats.jetstream(nc).publish(name, encode(id)),
  stored: nats.inStream,
}

export default [coreCallback, coreLoop, streamCallback, streamLoop, streamMessages, publisher]
