import { setTimeout as sleep } from 'node:timers/promises'
import { expect } from 'chai'
import { eventually } from '../../stack/support/programs.mjs'
import { expectClean } from '../harness/scenarios/expectations.mjs'
import { manage, range, sorted } from '../harness/world.mjs'
import {
  client,
  consumerWith,
  eachBatch,
  eachMessage,
  manualCommits,
  producer,
} from './kafka.entry.mjs'
import {
  attachedLate,
  holding,
  holdingEarly,
  inWorld,
  itLosesNothing,
  ownShutdown,
  sideBySide,
  stopAndRelease,
} from './support/cases.mjs'

/** They all go to one partition. */
const evens = (length) => range(length).map((id) => id * 2)

describe('kafka()', () => {
  sideBySide()

  for (const [name, entry] of Object.entries({ eachMessage, manualCommits, eachBatch })) {
    itLosesNothing(`${name}, attached late`, attachedLate(entry))
  }

  it(
    'keeps a whole batch that began before the attach, and says that it came late',
    inWorld(eachBatch, async (world) => {
      const subject = await holdingEarly(eachBatch, world, () => eachBatch.send(evens(5), world))
      await stopAndRelease(subject)
      expect(world.finished).to.eql(evens(5))
      expect(await eachBatch.left(world)).to.eql([])
      expect(subject.warnings.join()).to.include('before run()')
    }),
  )

  it(
    'tells a long batch to leave, and commits only what it has handled',
    inWorld(eachBatch, async (world) => {
      world.work = () => sleep(50)
      await eachBatch.send(evens(500), world)
      const subject = await manage(eachBatch, world, { timeoutMs: 12_000 })
      await eventually(() => world.started.length > 0)
      expectClean(subject, await subject.stop())
      expect(sorted([...world.finished, ...(await eachBatch.left(world))])).to.eql(evens(500))
    }),
  )

  it(
    'stops a consumer that is still joining its group',
    inWorld(eachMessage, async (world) => {
      await eachMessage.send(range(10), world)
      const subject = await manage({ ...eachMessage, start: undefined }, world)
      const consumer = subject.instance
      await consumer.connect()
      await consumer.subscribe({ topic: world.name, fromBeginning: true })
      const joined = consumer.run({ eachMessage: () => world.handle() })
      expectClean(subject, await subject.stop())
      await joined
      expect(sorted(await eachMessage.left(world))).to.eql(range(10))
      expect(world.started).to.eql([])
    }),
  )

  it(
    'lists a commit that kafkajs dropped in silence',
    inWorld(eachMessage, async (world) => {
      const held = await holding(eachMessage, world, [2])
      world.link.cut()
      expect((await stopAndRelease(held)).cut.join()).to.include('the commit for 1 partition')
    }),
  )

  it(
    'does not wait for a late batch that has thrown',
    inWorld(eachMessage, async (world) => {
      const held = await holding(attachedLate(eachMessage), world, [2])
      const release = () => held.release(Promise.reject(new Error('bad message')))
      expect(await stopAndRelease({ ...held, release })).to.include({ status: 'disposed' })
      expect(await eachMessage.left(world)).to.eql([2])
    }),
  )

  it(
    'fails the container on a crash from which kafkajs does not restart',
    inWorld(eachMessage, async (world) => {
      const entry = {
        ...consumerWith(() => ({ eachMessage: () => Promise.reject(new Error('bad message')) })),
        open: () =>
          client(world).consumer({
            groupId: world.name,
            maxWaitTimeInMs: 100,
            retry: { retries: 0, restartOnFailure: async () => false },
          }),
      }
      const stopped = ownShutdown(await manage(entry, world))
      await entry.send([1], world)
      expect(await stopped).to.include({ ok: false })
    }),
  )

  it(
    'waits for an open transaction',
    inWorld(producer, async (world) => {
      const open = () =>
        client(world).producer({ transactionalId: world.name, retry: { retries: 5 } })
      const subject = await manage({ ...producer, open }, world)
      const transaction = await subject.instance.transaction()
      const finish = async () => {
        await producer.write(transaction, 1, world)
        await transaction.commit()
      }
      let committed
      expectClean(
        subject,
        await stopAndRelease({ ...subject, release: () => (committed = finish()) }),
      )
      await committed
    }),
  )
})
