import { once } from 'node:events'
import { connect as connectTcp } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect } from 'chai'
import { adapters } from 'winddown'
import { expectPending, gate, ignore } from '../../stack/support/hooks.mjs'
import { eventually } from '../../stack/support/programs.mjs'
import { freePort, host } from '../../stack/support/servers.mjs'
import { load } from '../harness/libraries.mjs'
import { connect, listen, SERVICE } from './grpc.entry.mjs'
import { contain, cutOf } from './support.mjs'

const [OK, UNAVAILABLE] = [0, 14]

/** Resolves with the messages and the status code that the client of a stream saw. */
async function outcomeOf(call) {
  const messages = []
  call.on('data', (message) => messages.push(message)).on('error', ignore)
  const { code } = await new Promise((resolve) => call.on('status', resolve))
  await new Promise(setImmediate)
  return { messages, code }
}

describe('grpc()', () => {
  let client
  afterEach(() => client?.close())

  /** The service is added after the adapter, where the shared scenarios add it before. */
  async function serve(handlers, options) {
    const address = { host, port: await freePort() }
    const server = new (load('@grpc/grpc-js').Server)()
    const subject = await contain(server, adapters.grpc(options), { quietMs: 0 })
    server.addService(SERVICE, handlers)
    await listen(server, address)
    client = connect(address)
    return { ...subject, address, server }
  }

  it('waits for a handler whose client has gone', async () => {
    const [began, held] = [gate(), gate()]
    const { stop } = await serve({ place: () => (began.open(), held.opened) })
    const call = client.place(1, ignore)
    await began.opened
    call.cancel()
    const stopped = stop()
    await expectPending(stopped)
    held.open()
    expect((await stopped).ok).to.equal(true)
  })

  it('lets an upload and a download end by themselves', async () => {
    const [began, held] = [gate(), gate()]
    const { stop } = await serve({
      upload: async (call, respond) => (began.open(), respond(null, await call.toArray())),
      async watch(call) {
        call.write(1)
        await held.opened
        call.write(2)
        call.end()
      },
    })
    const uploaded = gate()
    const upload = client.upload((error, reply) => uploaded.open(error ?? reply))
    upload.write(1)
    const download = client.watch(1)
    const downloaded = outcomeOf(download)
    await Promise.all([began.opened, once(download, 'data')])
    const stopped = stop()
    // For longer than a silent stream with no handler running is given.
    await expectPending(stopped, 2300)
    held.open()
    upload.write(2)
    upload.end()
    expect(await uploaded.opened).to.eql([1, 2])
    expect(await downloaded).to.eql({ messages: [1, 2], code: OK })
    expect(cutOf(await stopped)).to.equal('')
  })

  it('sends the clients of silent subscriptions elsewhere, and is clean', async () => {
    const greet = (call) => void call.write('hello')
    const { stop } = await serve({ watch: greet, chat: greet })
    const calls = [client.watch(1), client.chat()]
    const outcomes = Promise.all(calls.map(outcomeOf))
    await Promise.all(calls.map((call) => once(call, 'data')))
    const report = await stop()
    expect([report.ok, cutOf(report)]).to.eql([true, ''])
    for (const outcome of await outcomes)
      expect(outcome).to.eql({ messages: ['hello'], code: UNAVAILABLE })
  })

  it('ends an endless stream after its grace, and lists it as cut', async () => {
    async function watch(call) {
      while (call.writable) await sleep(20, call.write('price'))
    }
    const { stop } = await serve({ watch }, { streamGraceMs: 200 })
    const call = client.watch(1)
    const outcome = outcomeOf(call)
    await once(call, 'data')
    const report = await stop()
    expect(report.ok).to.equal(true)
    expect(cutOf(report)).to.include('1 gRPC stream')
    expect((await outcome).code).to.equal(UNAVAILABLE)
  })

  it('drops a client that never speaks or hangs up', async () => {
    const { stop, address } = await serve({})
    const socket = connectTcp({ ...address, allowHalfOpen: true }).on('error', ignore)
    await once(socket, 'data')
    const report = await stop()
    socket.destroy()
    expect([report.ok, cutOf(report)]).to.eql([true, ''])
  })

  it('says that it came too late, and still waits for a call that had begun', async () => {
    const address = { host, port: await freePort() }
    const [began, replied] = [gate(), gate()]
    const server = new (load('@grpc/grpc-js').Server)()
    server.addService(SERVICE, { place: (_call, respond) => began.open(respond) })
    await listen(server, address)
    client = connect(address)
    client.place(1, (error, reply) => replied.open(error ?? reply))
    const respond = await began.opened
    const { stop, warnings } = await contain(server, adapters.grpc())
    const stopped = stop()
    await expectPending(stopped, 1300)
    respond(null, 'served')
    expect([await replied.opened, (await stopped).ok]).to.eql(['served', true])
    expect(warnings.join()).to.include('before bindAsync()')
  })

  it('does not listen afterwards when the stop comes during bindAsync()', async () => {
    const address = { host, port: await freePort() }
    const server = new (load('@grpc/grpc-js').Server)()
    const { stop } = await contain(server, adapters.grpc(), { quietMs: 0 })
    await Promise.allSettled([listen(server, address), stop()])
    await eventually(
      () => once(connectTcp(address).unref(), 'connect').then(ignore, () => true),
      2000,
    )
  })

  it('is healthy while it listens', async () => {
    const { server, stop } = await serve({})
    const { check, force } = adapters.grpc().attach(server)
    expect(await check()).to.equal(true)
    await stop()
    expect(await check()).to.equal(false)
    force()
  })
})
