import type { AttachContext, Attachment } from '../../lifecycle/adapter.js'
import { abandon, defineAdapter, has, type Kind } from '../kit/index.js'
import * as driver from './drivers/mongodb.js'
import { attachStore, type Work } from './store.js'

export type MongoClient = ({ close(): unknown } | { disconnect(): unknown }) & {
  // Servers, streams, Redis clients, BullMQ and Sequelize have such methods too.
  listen?: never
  pipe?: never
  sendCommand?: never
  waitUntilReady?: never
  authenticate?: never
  createQueryRunner?: never
}

const CONNECTING = 2

/** A mongoose connection. */
interface Connection {
  readonly readyState: number
  /** Set once it has connected. */
  readonly db?: unknown
  readonly models: object
  readonly collections: Record<string, { readonly queue: unknown[] }>
  /** The connections that `useDb()` made. They share its client. */
  readonly otherDbs: Connection[]
  readonly _queue: unknown[]
  getClient(): driver.MongoClient | undefined
  close(): Promise<unknown>
}

const CONNECTION_FIELDS = ['collections', 'otherDbs', '_queue']

const client: Kind<driver.MongoClient> = {
  label: 'a MongoClient',
  recognises: (thing) => has(thing, 'db', 'startSession', 'withSession', 'connect', 's'),
  needs: driver.CLIENT_FIELDS,
  attach(instance, context) {
    const close = () => instance.close()
    return attachStore(
      driver.mongoClients(() => [instance], close),
      context,
    )
  },
}

const connection: Kind<Connection> = {
  label: 'a mongoose connection',
  recognises: (thing) => has(thing, 'openUri', 'getClient', 'models'),
  needs: CONNECTION_FIELDS,
  attach: (instance, context) => attachMongoose(() => [instance], context),
}

const mongoose: Kind<{ connections: Connection[] }> = {
  label: 'mongoose',
  recognises: (thing) => has(thing, 'model', 'disconnect', 'connections'),
  needs: CONNECTION_FIELDS.map((field) => `connections.0.${field}`),
  attach: (instance, context) => attachMongoose(() => instance.connections, context),
}

/** Connections and their clients are looked up each time, as they may be made at any moment. */
function attachMongoose(connections: () => Connection[], context: AttachContext): Attachment {
  const clients = () => [...new Set(connections().flatMap((one) => one.getClient() ?? []))]
  const closeConnections = () => Promise.all(connections().map((one) => one.close()))
  const store = driver.mongoClients(clients, async () => {
    // A connection's close() would wait until it has connected, which this cuts short.
    const connecting = connections().filter(({ readyState }) => readyState === CONNECTING)
    for (const one of connecting) abandon(one.getClient()?.close())
    await closeConnections()
  })
  return attachStore(
    {
      ...store,
      work: () => [...store.work(), ...connections().map(bufferedBy)],
      force() {
        store.force()
        abandon(closeConnections())
      },
    },
    context,
  )
}

/** Mongoose keeps operations back until it is connected. */
function bufferedBy({ readyState, db, models, collections, otherDbs, _queue }: Connection): Work {
  const onModels = [{ collections }, ...otherDbs]
    .flatMap((one) => Object.values(one.collections))
    .reduce((sum, { queue }) => sum + queue.length, 0)
  // Each model and each useDb() has an entry here too, for its own set-up.
  const onConnection = Math.max(0, _queue.length - Object.keys(models).length - otherDbs.length)
  const mayConnect = readyState === CONNECTING || db !== undefined
  return { running: 0, waiting: mayConnect ? onModels + onConnection : 0, held: 0 }
}

/** For a `MongoClient`, for mongoose with all its connections, or for one of them. */
export const mongo = defineAdapter<MongoClient>({
  name: 'adapters.mongo',
  stage: 'database',
  closesWith: ['close', 'disconnect'],
  kinds: [client, mongoose, connection],
})
