import { expect } from 'chai'
import sinon from 'sinon'
import { ignore } from '../../stack/support/hooks.mjs'
import { eventually } from '../../stack/support/programs.mjs'
import { expectClean } from '../harness/scenarios/expectations.mjs'
import { manage, SHORT_MS } from '../harness/world.mjs'
import { createConsumer, eachMessage } from './sqs.entry.mjs'
import { attachedLate, holding, inWorld, itLosesNothing, stopAndRelease } from './support/cases.mjs'

const withOptions = (options) => ({
  ...eachMessage,
  open: (world) => createConsumer(world, options(world)).on('error', ignore),
})

describe('sqs()', () => {
  itLosesNothing('attached late', attachedLate(eachMessage))

  itLosesNothing(
    'handleMessageBatch',
    withOptions((world) => ({
      async handleMessageBatch(messages) {
        await Promise.all(messages.map(({ Body }) => world.handle(Number(Body))))
        return messages
      },
    })),
  )

  it(
    'finishes and deletes a message that it began before the attach',
    inWorld(eachMessage, async (world) => {
      world.work = () => eventually(() => world.aborted)
      world.beforeAttach = () => {
        eachMessage.send([1], world)
        return eventually(() => world.started.length > 0)
      }
      const subject = await manage(attachedLate(eachMessage), world)
      // It looks like an idle poll, so the adapter aborts it.
      subject.instance.abortController.signal.onabort = () => (world.aborted = true)
      expectClean(subject, await subject.stop())
      expect(eachMessage.left(world)).to.eql([])
    }),
  )

  it(
    'ends an idle poll without an error event',
    inWorld(eachMessage, async (world) => {
      const subject = await manage(eachMessage, world, { timeoutMs: 10_000 })
      const onError = sinon.spy()
      subject.instance.on('error', onError)
      expectClean(subject, await subject.stop())
      sinon.assert.notCalled(onError)
    }),
  )

  it(
    'waits for a handler that has outlived handleMessageTimeout',
    inWorld(eachMessage, async (world) => {
      const entry = withOptions(() => ({
        handleMessage: () => world.handle(1),
        handleMessageTimeout: 10,
      }))
      const held = await holding(entry, world, [1])
      await stopAndRelease(held)
      expect(world.finished).to.eql([1])
    }),
  )

  it(
    'lists a message that it handled and could not delete',
    inWorld(eachMessage, async (world) => {
      const held = await holding(eachMessage, world, [1])
      world.link.cut()
      expect((await stopAndRelease(held)).cut.join()).to.include('1 undeleted message')
    }),
  )

  it(
    'lists the messages of handlers that hang',
    inWorld(eachMessage, async (world) => {
      const held = await holding(eachMessage, world, [1, 2], { timeoutMs: SHORT_MS })
      expect((await held.stop()).cut.join()).to.include('2 messages')
    }),
  )
})
