// Hides the differences between nats 2 and @nats-io 3 from the tests.
import { setTimeout as sleep } from 'node:timers/promises'
import { load, versionOf } from '../../harness/libraries.mjs'
import { startNats } from './servers.mjs'

const isSplit = !versionOf('nats')
export const library = isSplit ? '@nats-io/transport-node' : 'nats'

export const connect = ({ url }, options) =>
  load(library).connect({ servers: url, reconnectTimeWait: 50, ...options })

export const jetstream = (nc) =>
  isSplit ? load('@nats-io/jetstream').jetstream(nc) : nc.jetstream()

/** A server, with `other`: a connection to it that no scenario cuts. */
export async function natsServer() {
  const server = await startNats()
  const other = await connect(server)
  const manager = await (isSplit
    ? load('@nats-io/jetstream').jetstreamManager(other)
    : other.jetstreamManager())
  return { ...server, other, manager, kill: () => other.close().then(server.kill) }
}

export const encode = (id) => Buffer.from(String(id))
export const idOf = (message) => Number(Buffer.from(message.data))

/** A stream and its consumer, both named as the world is. */
export async function addStream({ server, name }, consumer = {}, retention = 'workqueue') {
  await server.manager.streams.add({ name, subjects: [name], retention, storage: 'memory' })
  await server.manager.consumers.add(name, {
    durable_name: name,
    ack_policy: 'explicit',
    ...consumer,
  })
}

export const consumerOf = (nc, { name }) => jetstream(nc).consumers.get(name, name)

export function sendToStream(ids, { server, name }) {
  return Promise.all(ids.map((id) => jetstream(server.other).publish(name, encode(id))))
}

/** A work queue keeps a message until it is acknowledged. */
export async function inStream({ server, name }) {
  // The server removes it a moment after it has read the acknowledgement.
  await sleep(50)
  const { streams } = server.manager
  const { state } = await streams.info(name)
  const sequences = Array.from({ length: state.last_seq }, (_, index) => index + 1)
  const found = await Promise.allSettled(sequences.map((seq) => streams.getMessage(name, { seq })))
  return found.flatMap(({ value }) => (value ? idOf(value) : []))
}
