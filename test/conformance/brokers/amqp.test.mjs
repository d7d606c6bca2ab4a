import { promisify } from 'node:util'
import { expect } from 'chai'
import { gate, ignore } from '../../stack/support/hooks.mjs'
import { eventually } from '../../stack/support/programs.mjs'
import { load, majorOf } from '../harness/libraries.mjs'
import { expectClean } from '../harness/scenarios/expectations.mjs'
import { manage, range, SHORT_MS, sorted } from '../harness/world.mjs'
import {
  acksLast,
  connect,
  connection,
  consumerWith,
  encode,
  idOf,
  manager,
  wrapperWith,
} from './amqp.entry.mjs'
import {
  attachedLate,
  holding,
  holdingEarly,
  inWorld,
  itLosesNothing,
  ownShutdown,
  stopAndRelease,
} from './support/cases.mjs'

const acksFirst = (world, channel) => async (message) => {
  channel.ack(message)
  await world.handle(idOf(message))
}
const returnsNothing = (world, channel) => (message) => void acksLast(world, channel)(message)
const neverAcks = (world) => (message) => world.handle(idOf(message))

const consumer = consumerWith(acksLast)

describe('amqp()', () => {
  for (const [library, entryWith] of Object.entries({
    amqplib: consumerWith,
    manager: wrapperWith,
  })) {
    const styles = {
      'acknowledges first': entryWith(acksFirst),
      'returns no promise': entryWith(returnsNothing),
      'uses noAck': entryWith(neverAcks, { noAck: true }),
    }
    for (const [style, entry] of Object.entries(styles)) {
      itLosesNothing(`${library}, ${style}`, entry)
      itLosesNothing(`${library}, ${style}, attached late`, attachedLate(entry))
    }
  }

  itLosesNothing('the callback API', {
    ...consumer,
    open: ({ url }) => promisify(load('amqplib/callback_api').connect)(url, { noDelay: true }),
    async start(model, world) {
      const channel = await promisify(model.createChannel).call(model)
      channel.prefetch(5)
      await promisify(channel.consume).call(channel, world.name, returnsNothing(world, channel), {})
    },
  })

  it(
    'delivers 1,000 publishes on a channel without confirms',
    inWorld(connection, async (world) => {
      const subject = await manage(connection, world)
      const channel = await subject.instance.createChannel()
      for (const id of range(1000)) channel.sendToQueue(world.name, encode(id))
      expectClean(subject, await subject.stop())
      expect(await consumer.left(world)).to.eql(range(1000))
    }),
  )

  it(
    'keeps the consumer of replies until the handlers that wait for them have ended',
    inWorld(connection, async (world) => {
      const other = world.server.channel
      const { queue: service } = await other.assertQueue('', { exclusive: true })
      const replyTo = 'amq.rabbitmq.reply-to'
      const entry = consumerWith((_, channel) => {
        const answer = gate()
        void channel.consume(replyTo, answer.open, { noAck: true })
        return async (message) => {
          channel.sendToQueue(service, message.content, { replyTo })
          await world.handle(idOf(message))
          await answer.opened
          channel.ack(message)
        }
      })
      const held = await holding(entry, world, [1])
      const stopped = stopAndRelease(held)
      await eventually(() => world.finished.length > 0)
      const request = await eventually(() => other.get(service, { noAck: true }))
      other.sendToQueue(request.properties.replyTo, request.content)
      expectClean(held, await stopped)
      expect(await entry.left(world)).to.eql([])
    }),
  )

  it(
    'understands one acknowledgement for many messages',
    inWorld(connection, async (world) => {
      const entry = consumerWith((_, channel) => (message) => {
        world.started.push(idOf(message))
        if (idOf(message) === 3) channel.ack(message, true)
      })
      const held = await holding(entry, world, range(3))
      await eventually(() => world.started.length === 3)
      expectClean(held, await held.stop())
    }),
  )

  it(
    'gives time to handlers that began before the attach, and says that it came late',
    inWorld(connection, async (world) => {
      const subject = await holdingEarly(consumer, world, () => consumer.send([1], world))
      await stopAndRelease(subject)
      expect(await consumer.left(world)).to.eql([])
      expect(subject.warnings.join()).to.include('before consume()')
    }),
  )

  it(
    'does not take the messages of a late noAck consumer for lost',
    inWorld(connection, async (world) => {
      const entry = consumerWith(() => (message) => void world.handle(idOf(message)), {
        noAck: true,
      })
      const held = await holding(attachedLate(entry), world, range(3), { timeoutMs: 3000 })
      expect(await held.stop()).to.deep.include({ status: 'disposed', cut: [] })
    }),
  )

  it(
    'gives up a message whose handler forgot it, and lists it',
    inWorld(connection, async (world) => {
      const held = await holding(consumerWith(neverAcks), world, [1], { timeoutMs: 3000 })
      const { status, cut } = await stopAndRelease(held)
      expect(status).to.equal('disposed')
      expect(cut.join()).to.include('1 unacknowledged message')
      expect(await consumer.left(world)).to.eql([1])
    }),
  )

  it(
    'lists a hung handler, and lets its late acknowledgement pass',
    inWorld(connection, async (world) => {
      const held = await holding(consumer, world, [1], { timeoutMs: SHORT_MS })
      expect((await held.stop()).cut.join()).to.include('1 handler')
      held.release()
      expect(await consumer.left(world)).to.eql([1])
    }),
  )

  it(
    'fails the container when a connection without recovery is lost',
    inWorld(connection, async (world) => {
      const stopped = ownShutdown(await manage(consumer, world))
      world.link.cut()
      expect(await stopped).to.include({ ok: false })
    }),
  )

  it(
    'waits for a manager to reconnect and send what it has queued',
    inWorld(manager, async (world) => {
      const subject = await manage(manager, world)
      const wrapper = subject.instance.createChannel()
      await wrapper.waitForConnect()
      world.link.cut()
      await eventually(() => !subject.instance.isConnected())
      const sent = Promise.all(range(5).map((id) => wrapper.sendToQueue(world.name, encode(id))))
      expectClean(subject, await stopAndRelease({ ...subject, release: world.link.restore }))
      await sent
      expect(sorted(await consumer.left(world))).to.eql(range(5))
    }),
  )

  describe("with amqplib's recovery", () => {
    before(function () {
      if (majorOf('amqplib') < 2) this.skip()
    })

    const recovering = (options) => ({
      ...consumer,
      open: async (world) => {
        const setup = (model) => consumer.start(model, world)
        const owner = await connect(world, {
          recovery: { initialDelay: 20, waitForConnect: false, setup, ...options },
        })
        return owner.on('error', ignore)
      },
      start: (owner) => owner.waitForConnect(),
    })

    it(
      'follows the consumers of a new connection',
      inWorld(connection, async (world) => {
        const entry = recovering()
        const { opened, open: release } = gate()
        world.work = () => opened
        const subject = await manage(entry, world)
        const reconnected = new Promise((resolve) => subject.instance.once('connect', resolve))
        world.link.cut()
        await world.link.restore()
        await reconnected
        await entry.send(range(10), world)
        await eventually(() => world.started.length === 5)
        expectClean(subject, await stopAndRelease({ ...subject, release }))
        expect(sorted([...world.finished, ...(await entry.left(world))])).to.eql(range(10))
      }),
    )

    it(
      'follows a connection that was being opened at the attach',
      inWorld(connection, async (world) => {
        const entry = recovering()
        async function open() {
          world.link.freeze()
          const owner = await entry.open(world)
          await eventually(() => world.link.bytesSent > 0)
          return owner
        }
        function start(owner) {
          world.link.thaw()
          return entry.start(owner)
        }
        const subject = await holding({ ...entry, open, start }, world, range(10))
        expect(await subject.attachment.check({})).to.equal(true)
        expect(await stopAndRelease(subject)).to.deep.include({ status: 'disposed', cut: [] })
        expect(sorted([...world.finished, ...(await entry.left(world))])).to.eql(range(10))
      }),
    )

    it(
      'fails the container when it gives up',
      inWorld(connection, async (world) => {
        const stopped = ownShutdown(
          await manage(recovering({ maxRetries: 1 }), world, { timeoutMs: 3000 }),
        )
        world.link.cut()
        expect(await stopped).to.include({ ok: false })
      }),
    )
  })
})
