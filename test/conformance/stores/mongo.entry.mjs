import { load } from '../harness/libraries.mjs'
import { mongodbCollection } from './tables.mjs'

const common = {
  ...mongodbCollection,
  adapter: 'mongo',
  leaks: { frozenBusy: 'The driver hides a connection until its handshake ends or times out.' },
}

export function modelOf(owner, { name }) {
  const { Schema } = load('mongoose')
  return owner.models[name] ?? owner.model(name, new Schema({ id: Number }), name)
}

export default [
  {
    ...common,
    name: 'a MongoClient',
    library: 'mongodb',
    stub: 'close',
    open: ({ url }) => new (load('mongodb').MongoClient)(url, { maxPoolSize: 2 }),
    start: (client) => client.connect(),
    write: (client, id, { name }) => client.db().collection(name).insertOne({ id }),
    transact: (client, { name }, body) =>
      client.withSession((session) =>
        session.withTransaction(() =>
          body((id) => client.db().collection(name).insertOne({ id }, { session })),
        ),
      ),
    close: (client) => client.close(),
  },
  {
    ...common,
    name: 'mongoose',
    library: 'mongoose',
    stub: 'disconnect',
    open: () => new (load('mongoose').Mongoose)(),
    async start(mongoose, world) {
      const model = modelOf(mongoose, world)
      await mongoose.connect(world.url, { maxPoolSize: 2 })
      await model.init()
    },
    write: (mongoose, id, world) => modelOf(mongoose, world).create({ id }),
    transact: (mongoose, world, body) =>
      mongoose.connection.transaction((session) =>
        body((id) => modelOf(mongoose, world).create([{ id }], { session })),
      ),
    close: (mongoose) => mongoose.disconnect(),
  },
]
