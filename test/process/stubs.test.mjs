import { EventEmitter } from 'node:events'
import { Server as HttpServer } from 'node:http'
import { Queue, Worker } from 'bullmq'
import { expect } from 'chai'
import { Redis } from 'ioredis'
import pg from 'pg'
import sinon from 'sinon'
import { Server as SocketIo } from 'socket.io'
import { adapters, createContainer, shutdownOnSignal } from 'winddown'
import { WebSocketServer } from 'ws'
import { useFakeProcess } from './support.mjs'

const spies = (...names) => Object.fromEntries(names.map((name) => [name, sinon.spy()]))
const of = (type) => () => sinon.createStubInstance(type)

/** The adapter, its closing method, and what else the stub has. */
const STUBS = [
  ['http', 'close', 'the methods of its class', of(HttpServer)],
  ['http', 'close', 'listen and on', () => spies('listen', 'on')],
  ['fastify', 'close', 'a server', () => ({ ...spies('listen', 'inject'), server: {} })],
  ['ws', 'close', 'the methods of its class', of(WebSocketServer)],
  ['ws', 'close', 'clients', () => ({ clients: new Set([spies('close')]) })],
  ['socketIo', 'close', 'the methods of its class', of(SocketIo)],
  ['socketIo', 'close', 'sockets', () => ({ sockets: {} })],
  ['socketIo', 'close', 'an engine', () => ({ engine: spies('close') })],
  ['bullWorker', 'close', 'the methods of its class', of(Worker)],
  ['bullWorker', 'close', 'events', () => new EventEmitter()],
  ['bullQueue', 'close', 'the methods of its class', of(Queue)],
  ['redis', 'quit', 'the methods of its class', of(Redis)],
  ['redis', 'quit', 'a status', () => ({ status: 'ready', ...spies('disconnect') })],
  ['redis', 'quit', 'isOpen', () => ({ isOpen: true, ...spies('destroy') })],
  ['pg', 'end', 'the methods of Pool', of(pg.Pool)],
  ['pg', 'end', 'the methods of Client', of(pg.Client)],
]

describe("the stubs of users' tests", () => {
  const fake = useFakeProcess()

  async function expectExit(code, adapter, value) {
    const container = createContainer().register('stub', { value, adapter: adapters[adapter]() })
    void shutdownOnSignal(container).shutdown()
    await fake.clock.tickAsync(0)
    expect(fake.exit.args, fake.log()).to.eql([[code]])
    expect(fake.clock.countTimers()).to.equal(0)
  }

  for (const [adapter, method, extras, create] of STUBS) {
    it(`${adapter}() calls ${method} once on one that also has ${extras}`, async () => {
      const close = sinon.spy((done) => done?.())
      await expectExit(0, adapter, Object.assign(create(), { [method]: close }))
      sinon.assert.calledOnce(close)
    })
  }

  for (const adapter of ['http', 'ws']) {
    it(`${adapter}() takes a promise from a close that has no callback`, async () => {
      await expectExit(0, adapter, { close: sinon.stub().resolves() })
      fake.exit.resetHistory()
      await expectExit(1, adapter, { close: sinon.stub().rejects() })
    })
  }

  it('http() waits for the callback of an async close that names one', async () => {
    const value = { close: async (done) => void setTimeout(done, 50) }
    const container = createContainer().register('stub', { value, adapter: adapters.http() })
    await Promise.all([container.dispose(), fake.clock.tickAsync(50)])
    expect(container.report.durationMs).to.equal(50)
  })

  it('bullWorker() does not retry the close of one that merely has pause', async () => {
    const close = sinon.stub().rejects()
    await expectExit(1, 'bullWorker', { ...spies('pause', 'disconnect'), close })
    sinon.assert.calledOnce(close)
  })
})
