import { ignore } from '../../stack/support/hooks.mjs'
import { startRedis } from '../../stack/support/servers.mjs'
import { load, majorOf } from '../harness/libraries.mjs'

const LEAKY = ['unstarted', 'closed', 'frozen', 'hung', 'down', 'check']
const TIMERS =
  'Closed as it starts, or cut off, an older worker keeps its timers for locks and retries.'

const connectionTo = ({ host, port }, more) => ({ connection: { host, port, ...more } })

/** Calls `use` with a queue of the test's own, which reaches Redis directly. */
export async function withQueue(library, world, use) {
  const queue = new (load(library).Queue)(world.name, connectionTo(world.server))
  await queue.waitUntilReady()
  return use(queue).finally(() => queue.close())
}

function entriesFor(library) {
  const create = (type, ...args) => new (load(library)[type])(...args).on('error', ignore)
  const waiting = (world) =>
    withQueue(library, world, async (queue) => (await queue.getWaiting()).map((job) => job.data.id))
  const common = {
    library,
    stub: 'close',
    server: startRedis,
    start: (bull) => bull.waitUntilReady?.() ?? bull.client,
    close: (bull) => bull.close(),
  }
  const producer = { ...common, adapter: 'bullQueue', stored: waiting }
  return [
    {
      ...common,
      name: 'a BullMQ Worker',
      adapter: 'bullWorker',
      open: (world, connection) =>
        create('Worker', world.name, (job) => world.handle(job.data.id), {
          ...connectionTo(world, connection),
          concurrency: 4,
        }),
      send: (ids, world) =>
        withQueue(library, world, (queue) =>
          queue.addBulk(ids.map((id) => ({ name: 'job', data: { id } }))),
        ),
      // A job that was left active counts as lost: it waits for the check for stalled jobs.
      left: waiting,
      leaks: majorOf(library) < 6 ? Object.fromEntries(LEAKY.map((key) => [key, TIMERS])) : {},
    },
    {
      ...producer,
      name: 'a BullMQ Queue',
      open: (world) => create('Queue', world.name, connectionTo(world)),
      write: (queue, id) => queue.add('job', { id }),
    },
    {
      ...producer,
      name: 'a BullMQ FlowProducer',
      open: (world) => create('FlowProducer', connectionTo(world)),
      write: (flows, id, { name }) => flows.add({ name: 'job', queueName: name, data: { id } }),
    },
    {
      ...common,
      name: 'a BullMQ QueueEvents',
      adapter: 'bullQueue',
      open: (world) => create('QueueEvents', world.name, connectionTo(world)),
    },
  ]
}

// The worker's loop was rewritten in 5.40, and got its lock manager after 5.60.
const [middleWorker] = entriesFor('bullmq-5.60')

export default [...entriesFor('bullmq'), ...entriesFor('bullmq-4'), middleWorker]
