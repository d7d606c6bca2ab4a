import { setTimeout as sleep } from 'node:timers/promises'
import { expect } from 'chai'
import sinon from 'sinon'
import { adapters, createContainer } from 'winddown'
import { gate, ignore } from '../../stack/support/hooks.mjs'
import { eventually } from '../../stack/support/programs.mjs'
import { load } from '../harness/libraries.mjs'
import { expectClean } from '../harness/scenarios/expectations.mjs'
import { manage, range, sorted } from '../harness/world.mjs'
import * as entries from './nats.entry.mjs'
import {
  attachedLate,
  holding,
  holdingEarly,
  inWorld,
  itLosesNothing,
  ownShutdown,
  stopAndRelease,
} from './support/cases.mjs'
import {
  addStream,
  connect,
  consumerOf,
  encode,
  idOf,
  inStream,
  jetstream,
  library,
  sendToStream,
} from './support/nats.mjs'

const { acknowledging, connection, loop, stream, streamLoop, streamMessages } = entries

describe('nats(), on a connection', () => {
  for (const entry of [
    entries.coreCallback,
    entries.coreLoop,
    entries.streamCallback,
    streamLoop,
  ]) {
    itLosesNothing(`${entry.name}, attached late`, attachedLate(entry))
  }

  itLosesNothing('a loop that does not await its handlers', {
    ...stream,
    async start(nc, world) {
      const messages = await (await consumerOf(nc, world)).consume({ max_messages: 10 })
      void loop(messages, (message) => void acknowledging(world)(message))
    },
  })

  itLosesNothing('a loop around next()', {
    ...stream,
    async start(nc, world) {
      const consumer = await consumerOf(nc, world)
      async function work() {
        for (let message; (message = await consumer.next());) await acknowledging(world)(message)
      }
      work().catch(ignore)
    },
  })

  it(
    'delivers 1,000 publishes that nobody awaited',
    inWorld(connection, async (world) => {
      const { other } = world.server
      const received = other.subscribe(world.name, { callback: ignore })
      await other.flush()
      const subject = await manage(connection, world)
      for (const id of range(1000)) subject.instance.publish(world.name, encode(id))
      expectClean(subject, await subject.stop())
      await eventually(() => received.getReceived() === 1000)
    }),
  )

  it(
    'stops consuming with the workers, and publishes until the queues close',
    inWorld(stream, async (world) => {
      const nc = await connect(world)
      const subscription = nc.subscribe('work', { callback: ignore })
      const container = createContainer({ logger: false })
        .register('nc', { value: nc, adapter: adapters.nats() })
        .register('worker', {
          value: {},
          stage: 'worker',
          async dispose() {
            await eventually(() => subscription.isClosed())
            await jetstream(nc).publish(world.name, encode(1))
          },
        })
      await container.start()
      await container.dispose()
      expect(await inStream(world)).to.eql([1])
      expect(nc.isClosed()).to.equal(true)
    }),
  )

  it(
    'lets a handler make requests and ordered reads while it drains',
    inWorld(connection, async (world) => {
      await addStream(world, {}, 'limits')
      await sendToStream(range(300), world)
      const { other } = world.server
      other.subscribe(`${world.name}.echo`, {
        callback: (_, request) => request.respond(request.data),
      })
      const subject = await manage(connection, world)
      const nc = subject.instance
      const { opened, open: release } = gate()
      const read = []
      async function callback(_, request) {
        const messages = await (
          await jetstream(nc).consumers.get(world.name)
        ).consume({ max_messages: 10 })
        for await (const message of messages) {
          if (read.push(idOf(message)) === 300) break
          await opened
        }
        request.respond(
          (await nc.request(`${world.name}.echo`, encode(7), { noMux: true, timeout: 9000 })).data,
        )
      }
      nc.subscribe(`${world.name}.ask`, { callback })
      await nc.flush()
      const reply = other.request(`${world.name}.ask`, encode(0), { timeout: 20_000 })
      await eventually(() => read.length > 0)
      expectClean(subject, await stopAndRelease({ ...subject, release }))
      expect(idOf(await reply)).to.equal(7)
      expect(read).to.eql(range(300))
    }),
  )

  for (const [policy, acks] of [
    ['none', () => false],
    ['all', (id) => id === 5],
  ]) {
    it(
      `waits for no more acknowledgements than the policy "${policy}" needs`,
      inWorld(connection, async (world) => {
        await addStream(world, { ack_policy: policy }, 'limits')
        const subject = await manage(connection, world)
        const consumer = await consumerOf(subject.instance, world)
        const messages = await consumer.consume({
          callback: (message) => acks(idOf(message)) && message.ack(),
        })
        await sendToStream(range(5), world)
        await eventually(() => messages.getReceived() === 5)
        expectClean(subject, await subject.stop())
      }),
    )
  }

  it(
    'does not wait for a subscription that nobody reads, or whose loop was left',
    inWorld(connection, async (world) => {
      const subject = await manage(connection, world)
      const [, left] = range(2).map(() => subject.instance.subscribe(world.name))
      for (const id of range(3)) subject.instance.publish(world.name, encode(id))
      for await (const message of left) if (idOf(message) === 1) break
      expectClean(subject, await subject.stop())
    }),
  )

  it(
    'gives time to a handler that began before the attach, and says that it came late',
    inWorld(connection, async (world) => {
      let call
      const subject = await holdingEarly(
        entries.coreCallback,
        world,
        () => void (call = entries.coreCallback.call(1, world)),
      )
      await stopAndRelease(subject)
      expect(await call).to.equal('served')
      expect(subject.warnings.join()).to.include('before it subscribes')
    }),
  )

  it(
    'lists what was published while the server was away',
    inWorld(connection, async (world) => {
      const subject = await manage(connection, world)
      world.link.cut()
      await eventually(() => !subject.instance.protocol.connected)
      subject.instance.publish(world.name, encode(1))
      expect((await subject.stop()).cut.join()).to.include('1 unsent message')
    }),
  )

  it(
    'fails the container when the library gives up reconnecting',
    inWorld(connection, async (world) => {
      const entry = { ...connection, open: () => connect(world, { maxReconnectAttempts: 1 }) }
      const stopped = ownShutdown(await manage(entry, world))
      world.link.cut()
      expect(await stopped).to.include({ ok: false })
    }),
  )

  it('warns, and uses the public drain(), if a private member is missing', async () => {
    const unknown = { drain: sinon.spy(), isDraining: ignore, request: ignore, subscribe: ignore }
    const subject = await manage({ adapter: 'nats', open: () => unknown }, {})
    await subject.stop()
    sinon.assert.calledOnce(unknown.drain)
    expect(subject.warnings.join()).to.include('a NATS connection of a version')
  })
})

describe('nats(), with what only nats 2 has built in', () => {
  before(function () {
    if (library !== 'nats') this.skip()
  })

  itLosesNothing('a push subscription', {
    ...stream,
    prepare: (world) =>
      addStream(world, { deliver_subject: `to.${world.name}`, max_ack_pending: 10 }),
    async start(nc, world) {
      const options = load('nats').consumerOpts().bind(world.name, world.name)
      void loop(await nc.jetstream().subscribe(world.name, options), acknowledging(world))
    },
  })

  it(
    'ends a key-value watch, and waits for no acknowledgement of its updates',
    inWorld(connection, async (world) => {
      const subject = await manage(connection, world)
      const bucket = await subject.instance.jetstream().views.kv(world.name)
      const watching = loop(await bucket.watch(), () => world.handle())
      await bucket.put('key', encode(1))
      await eventually(() => world.finished.length > 0)
      expectClean(subject, await subject.stop())
      await watching
    }),
  )
})

describe("nats(), on a JetStream consumer's messages", () => {
  const withCallback = (handler) => ({
    ...streamMessages,
    open: async (world) =>
      (await consumerOf(world.nc, world)).consume({ callback: handler(world) }),
    start: undefined,
  })

  itLosesNothing(
    'a callback that acknowledges first',
    withCallback((world) => async (message) => {
      message.ack()
      await world.handle(idOf(message))
    }),
  )

  it(
    'hands back what a slow loop has fetched and not begun',
    inWorld(streamMessages, async (world) => {
      const held = await holding(streamMessages, world, range(10), { timeoutMs: 6000 })
      const stopped = held.stop()
      await eventually(() => world.nc.stats().outMsgs > 9)
      held.release()
      expectClean(held, await stopped)
      expect(world.finished).to.eql([1])

      world.finished.length = 0
      const successor = await manage(streamMessages, world)
      // Well before the ack wait of 30 s.
      await eventually(() => world.finished.length === 9)
      await successor.stop()
      expect(sorted(world.finished)).to.eql(range(10).slice(1))
    }),
  )

  // Those of nats 2 hide their callback.
  const since3 = library === 'nats' ? it.skip : it
  since3(
    'waits for the callback of an ordered consumer, which acknowledges nothing',
    inWorld(connection, async (world) => {
      await addStream(world, {}, 'limits')
      const callback = (message) => world.handle(idOf(message))
      const open = async () =>
        (await jetstream(world.server.other).consumers.get(world.name)).consume({ callback })
      const held = await holding({ ...stream, open }, world, [1])
      expectClean(held, await stopAndRelease(held))
      expect(world.finished).to.eql([1])
    }),
  )

  it(
    'does not wait for a loop that was left',
    inWorld(streamMessages, async (world) => {
      const subject = await manage({ ...streamMessages, start: undefined }, world)
      await sendToStream(range(3), world)
      for await (const message of subject.instance) if (idOf(message) === 1) break
      expectClean(subject, await subject.stop())
    }),
  )

  it(
    'lets the connection give up a message whose handler forgot it',
    inWorld(streamLoop, async (world) => {
      const container = createContainer({ logger: false, timeoutMs: 3000 })
        .register('nc', { create: () => connect(world), adapter: adapters.nats() })
        .register('orders', {
          dependsOn: ['nc'],
          create: async ({ nc }) => (await consumerOf(nc, world)).consume(),
          start: (messages) => void loop(messages, (message) => world.handle(idOf(message))),
          adapter: adapters.nats(),
        })
      await container.start()
      await sendToStream([1], world)
      await eventually(() => world.finished.length > 0)
      const stopped = ownShutdown({ container })
      await container.dispose()
      expect((await stopped).cut.join()).to.include('1 unacknowledged message')
    }),
  )

  it(
    'has the shutdown wait for a timer that a handler left',
    inWorld(streamMessages, async (world) => {
      const messages = await streamMessages.open(world)
      const container = createContainer({ logger: false })
      await container.register('orders', { value: messages, adapter: adapters.nats() }).start()
      void loop(messages, (message) => void sleep(300).then(() => world.handle(idOf(message))))
      await sendToStream([1], world)
      await eventually(() => messages.getProcessed() > 0)
      await container.dispose()
      expect(world.finished).to.eql([1])
    }),
  )
})
