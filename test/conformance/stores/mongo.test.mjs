import { expect } from 'chai'
import { expectPending } from '../../stack/support/hooks.mjs'
import { range, watch } from '../harness/world.mjs'
import entries, { modelOf } from './mongo.entry.mjs'
import {
  attachTo,
  CLEAN,
  expectDrained,
  expectStored,
  ONE_HELD,
  scenario,
  started,
} from './support.mjs'

const [client, mongoose] = entries
const collectionOf = ({ instance }, { name }) => instance.db().collection(name)

describe('a MongoClient in particular', () => {
  scenario(client, 'finishes writes that have to connect it first', async (world) => {
    await expectDrained(client, world, attachTo(client, client.open(world)))
  })

  scenario(
    client,
    "finishes writes on the application's own sessions, ended or not",
    async (world) => {
      const subject = await started(client, world)
      await expectDrained(client, world, subject, (instance, id) =>
        collectionOf(subject, world).insertOne({ id }, { session: instance.startSession() }),
      )
    },
  )

  scenario(client, 'lets a cursor be read to its end', async (world) => {
    const subject = await started(client, world)
    const collection = collectionOf(subject, world)
    await collection.insertMany(range(30).map((id) => ({ id })))
    const read = collection.find().batchSize(2).toArray()
    expect(await subject.stop()).to.eql(CLEAN)
    expect(await read).to.have.length(30)
  })

  scenario(client, 'gives up on a cursor that was left open, and says so', async (world) => {
    const subject = await started(client, world)
    const collection = collectionOf(subject, world)
    await collection.insertMany(range(5).map((id) => ({ id })))
    await collection.find().batchSize(2).next()
    expect(subject.busy()).to.equal(false)
    expect(await subject.stop()).to.eql(ONE_HELD)
  })
})

for (const entry of entries) {
  describe(`a change stream of ${entry.name}`, () => {
    // It has no error listener, so an error would fail the test.
    async function watching(world) {
      const subject = await started(entry, world)
      const source =
        entry === client ? collectionOf(subject, world) : modelOf(subject.instance, world)
      const stream = source.watch().on('change', () => {})
      await new Promise((resolve) => stream.once('resumeTokenChanged', resolve))
      return subject
    }

    scenario(entry, 'is not work, hides none, and ends without an error', async (world) => {
      const subject = await watching(world)
      expect(subject.busy()).to.equal(false)
      await expectDrained(entry, world, subject)
    })

    scenario(
      entry,
      'does not hold up the close when the server is frozen',
      async (world) => {
        const subject = await watching(world)
        world.link.freeze()
        expect(await subject.stop()).to.eql(CLEAN)
      },
      true,
    )
  })
}

describe('mongoose in particular', () => {
  scenario(mongoose, 'finishes writes that it has buffered while it connects', async (world) => {
    const instance = mongoose.open()
    world.link.freeze()
    const connected = instance.connect(world.url)
    await expectDrained(mongoose, world, attachTo(mongoose, instance))
    await connected
  })

  scenario(mongoose, 'waits for a transaction that began while it connects', async (world) => {
    const subject = attachTo(mongoose, mongoose.open())
    modelOf(subject.instance, world)
    world.link.freeze()
    watch(() => subject.instance.connect(world.url))
    const ended = mongoose.transact(subject.instance, world, (write) => write(1))
    const stopped = subject.stop()
    await expectPending(stopped, 150)
    world.link.thaw()
    await ended
    expect(await stopped).to.eql(CLEAN)
    await expectStored(mongoose, world, 1)
  })

  scenario(mongoose, 'closes a connection that was made after attach', async (world) => {
    const subject = attachTo(mongoose, mongoose.open())
    const connection = await subject.instance.createConnection(world.url).asPromise()
    await subject.check()
    await expectDrained(mongoose, world, subject, (_, id) => mongoose.write(connection, id, world))
    expect(connection.readyState).to.equal(0)
  })

  scenario(mongoose, 'takes one connection, with those that useDb() made', async (world) => {
    const connection = mongoose.open().createConnection(world.url)
    const tenant = connection.useDb('test')
    await expectDrained(mongoose, world, attachTo(mongoose, connection), (_, id) =>
      mongoose.write(tenant, id, world),
    )
    expect(connection.readyState).to.equal(0)
  })

  scenario(mongoose, 'is unhealthy before it connects', async () => {
    const check = watch(attachTo(mongoose, mongoose.open()).check)
    expect((await check.settled).error.message).to.equal('Not connected to MongoDB.')
  })
})
