// The clients come from the root, as a server's clients are of any version.
import { once } from 'node:events'
import { expect } from 'chai'
import { io as connectIo } from 'socket.io-client'
import { WebSocket } from 'ws'
import { accepted, cleanUp, defer, head, until } from '../../adapters/http-support.mjs'
import { versionOf } from '../harness/libraries.mjs'
import { createWorld, manage, range } from '../harness/world.mjs'
import { fastifyEntries } from './http.entry.mjs'
import { socketIo, ws } from './sockets.entry.mjs'

const MESSAGES = range(200)

async function serve(entry) {
  const world = await createWorld(entry)
  const subject = await manage(entry, world)
  defer(subject.stop)
  return { ...subject, world, url: `http://${world.host}:${world.port}` }
}

describe('servers', () => {
  afterEach(cleanUp)

  it('ws closes its clients with 1001, and loses no message in either direction', async () => {
    const { instance, stop, url } = await serve(ws)
    const client = new WebSocket(url)
    const [[peer]] = await Promise.all([once(instance, 'connection'), once(client, 'open')])
    const [atClient, atServer] = [[], []]
    client.on('message', (data) => atClient.push(Number(data)))
    peer.on('message', (data) => atServer.push(Number(data)))
    for (const n of MESSAGES) for (const socket of [client, peer]) socket.send(String(n))
    const [[code], { status }] = await Promise.all([once(client, 'close'), stop()])
    expect([code, status, atClient, atServer]).to.eql([1001, 'disposed', MESSAGES, MESSAGES])
  })

  for (const transport of ['websocket', 'polling']) {
    it(`socket.io delivers what was emitted, and has a ${transport} client reconnect`, async () => {
      const { instance, stop, url, warnings } = await serve(socketIo)
      const client = connectIo(url, { transports: [transport], forceNew: true })
      defer(() => client.disconnect())
      await until(() => client.connected)
      const received = []
      client.on('n', (n) => received.push(n))
      for (const n of MESSAGES) instance.emit('n', n)
      const { status } = await stop()
      await until(() => !client.connected)
      expect([status, received, client.active, warnings]).to.eql(['disposed', MESSAGES, true, []])
    })
  }

  for (const entry of fastifyEntries.filter(({ library }) => versionOf(library))) {
    it(`${entry.library} keeps a request when app.close() comes first`, async () => {
      const { instance: app, world } = await serve(entry)
      let release
      world.work = () => new Promise((resolve) => (release = resolve))
      const client = await accepted(app.server)
      client.send(head('POST /1', 'Content-Length: 0'))
      await until(() => release)
      const closed = app.close()
      await until(() => !app.server.listening)
      release()
      await closed
      expect(await client.closed).to.match(/^HTTP\/1.1 200.*ok$/s)
    })
  }
})
