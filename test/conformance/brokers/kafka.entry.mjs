import { connect } from 'node:net'
import { findProgram, runToEnd } from '../../stack/support/programs.mjs'
import { load } from '../harness/libraries.mjs'
import { startKafka } from './support/servers.mjs'

process.env.KAFKAJS_NO_PARTITIONER_WARNING = '1'

/** The mock has one broker, which names its own port. The socket factory keeps us on the relay. */
export function client({ host, port }) {
  const { Kafka, logLevel } = load('kafkajs')
  return new Kafka({
    brokers: [`${host}:${port}`],
    socketFactory: ({ onConnect }) => connect({ host, port, noDelay: true }, onConnect),
    connectionTimeout: 10_000,
    retry: { retries: 1, initialRetryTime: 20 },
    logLevel: logLevel.NOTHING,
  })
}

/** Calls `use` with a producer or an admin that no scenario cuts. */
async function asOther(kind, { server }, use) {
  const other = client(server)[kind]()
  await other.connect()
  return use(other).finally(() => other.disconnect())
}

/** Each message of the topic, as `[partition, offset, id]`. */
async function read({ server, name }) {
  const broker = ['-b', `${server.host}:${server.port}`, '-X', 'fetch.wait.max.ms=10']
  const args = ['-C', '-q', '-e', '-o', 'beginning', '-t', name, '-f', '%p %o %s\\n', ...broker]
  const lines = (await runToEnd(findProgram('kcat'), args)).split('\n').filter(Boolean)
  return lines.map((line) => line.split(' ').map(Number))
}

async function uncommitted(world) {
  const group = { groupId: world.name, topics: [world.name] }
  const [{ partitions }] = await asOther('admin', world, (admin) => admin.fetchOffsets(group))
  const next = new Map(partitions.map(({ partition, offset }) => [partition, Number(offset)]))
  const messages = await read(world)
  return messages.flatMap(([partition, offset, id]) => (offset >= next.get(partition) ? id : []))
}

const toMessage = (id) => ({ value: String(id), partition: id % 2 })
export const idOf = (message) => Number(message.value)

const NO_FORCE = 'kafkajs has no way to drop its sockets'

const common = {
  leaks: { hung: NO_FORCE, frozen: NO_FORCE, frozenBusy: NO_FORCE },
  library: 'kafkajs',
  adapter: 'kafka',
  stub: 'disconnect',
  server: startKafka,
  // The mock makes a topic when it is first asked about it.
  prepare: (world) => asOther('admin', world, (admin) => admin.fetchTopicOffsets(world.name)),
  close: (kafka) => kafka.disconnect(),
}

/** `config` gets the world and the consumer, and returns the argument for `run()`. */
export function consumerWith(config) {
  return {
    ...common,
    // Joining a group takes the mock 3 s.
    atOnce: 20,
    open: (world) => client(world).consumer({ groupId: world.name, maxWaitTimeInMs: 100 }),
    async start(consumer, world) {
      await consumer.connect()
      await consumer.subscribe({ topic: world.name, fromBeginning: true })
      await consumer.run(config(world, consumer))
    },
    send: (ids, world) =>
      asOther('producer', world, (other) =>
        other.send({ topic: world.name, messages: ids.map(toMessage) }),
      ),
    left: uncommitted,
  }
}

export const eachMessage = consumerWith((world) => ({
  eachMessage: ({ message }) => world.handle(idOf(message)),
}))

export const manualCommits = consumerWith((world, consumer) => ({
  autoCommit: false,
  partitionsConsumedConcurrently: 2,
  async eachMessage({ topic, partition, message }) {
    await world.handle(idOf(message))
    await consumer.commitOffsets([{ topic, partition, offset: String(Number(message.offset) + 1) }])
  },
}))

export const eachBatch = consumerWith((world) => ({
  async eachBatch({ batch, isRunning, resolveOffset }) {
    for (const message of batch.messages) {
      if (!isRunning()) break
      await world.handle(idOf(message))
      resolveOffset(message.offset)
    }
  },
}))

export const producer = {
  ...common,
  name: 'a Kafka producer, on a mock',
  atOnce: 5,
  open: (world) => client(world).producer(),
  start: (kafka) => kafka.connect(),
  write: (kafka, id, { name }) => kafka.send({ topic: name, messages: [toMessage(id)] }),
  stored: async (world) => (await read(world)).map(([, , id]) => id),
}

const SAME = [
  'kind',
  'stub',
  'idle',
  'unstarted',
  'closed',
  'down',
  'frozen',
  'unreached',
  'check',
  'checks',
  'hung',
  'handlers',
]
const skip = Object.fromEntries(SAME.map((key) => [key, 'as with eachMessage']))

export default [
  { ...eachMessage, name: 'a Kafka eachMessage, on a mock' },
  { ...manualCommits, name: 'a Kafka eachMessage with commitOffsets(), on a mock', skip },
  { ...eachBatch, name: 'a Kafka eachBatch that checks isRunning(), on a mock', skip },
  producer,
]
