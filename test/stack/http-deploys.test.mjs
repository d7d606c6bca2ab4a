// Real processes and real signals, on each kind of server and through each way in.
import { once } from 'node:events'
import http from 'node:http'
import { text } from 'node:stream/consumers'
import { expect } from 'chai'
import { startLoad } from 'winddown/testing'
import { cleanUp, connect, delayedBy, head, HOST, sleep, until } from '../adapters/http-support.mjs'
import { startNginx, startService } from './support/http.mjs'
import { untilPrinted } from './support/programs.mjs'

const POSTS = { method: 'POST', body: '{}' }

async function expectNoLoss(load, service, explain = () => '') {
  await load.warm
  await sleep(50 + Math.random() * 200)
  await service.stop()
  const { losses, raced, served } = await load.stop()
  expect({ losses, raced }, explain()).to.eql({ losses: {}, raced: 0 })
  expect(served).to.be.at.least(50)
}

/** Posts on one connection until the server closes it. Resolves with how many got no reply. */
async function postUntilDismissed(port, onReply) {
  const client = await connect(port)
  while (!/connection: close/i.test(client.received)) {
    client.received = ''
    client.send(head('POST /', 'Content-Length: 0'))
    await until(() => client.received.includes('ok') || client.socket.destroyed)
    if (!client.received) return 1
    onReply()
  }
  return 0
}

for (const kind of ['node:http', 'Express', 'Fastify']) {
  for (const way of ['container', 'one call']) {
    describe(`a deploy of ${kind}, by ${way}`, function () {
      this.timeout(120_000)
      afterEach(cleanUp)
      const start = (options) => startService(kind, way, options)

      it('serves the connections that queued behind a blocked handler', async () => {
        const service = await start()
        const blocker = await connect(service.port)
        blocker.send(head('GET /block'))
        await untilPrinted(service.program, 'blocking')
        const clients = await Promise.all(Array.from({ length: 20 }, () => connect(service.port)))
        for (const client of clients) client.send(head('POST /', 'Content-Length: 0'))
        await service.stop()
        for (const client of clients) expect(await client.closed).to.match(/^HTTP\/1.1 200/)
      })

      for (const [workers, stops] of [
        [0, 5],
        [2, 2],
      ]) {
        it(`serves or refuses each fresh connection, with ${workers} cluster workers`, async () => {
          for (let stop = 0; stop < stops; stop++) {
            const service = await start({ workers })
            await expectNoLoss(startLoad({ ...POSTS, url: service.url, fresh: 50 }), service)
          }
        })
      }

      it('loses nothing when a cluster worker disconnects itself', async () => {
        const service = await start({ workers: 2 })
        const load = startLoad({ ...POSTS, url: service.url, fresh: 0 })
        await load.warm
        ;(await connect(service.port)).send(head('GET /leave'))
        await untilPrinted(service.program, 'a worker has left')
        expect(await load.stop()).to.include({ lost: 0, raced: 0 })
        await service.stop()
      })

      for (const keepAlive of [false, true]) {
        for (const drainDelayMs of [0, 300]) {
          it(`gives nginx no 502, with keep-alive ${keepAlive} and a delay of ${drainDelayMs}`, async () => {
            const replicas = await Promise.all([start({ drainDelayMs }), start()])
            const { url, program } = await startNginx(replicas, { keepAlive })
            const load = startLoad({ ...POSTS, url, fresh: 0 })
            await expectNoLoss(load, replicas[0], () => program.output)
          })
        }
      }

      it('serves keep-alive clients that are 300 ms away', async () => {
        const service = await start()
        const port = await delayedBy(300, service.port)
        let replies = 0
        const clients = Array.from({ length: 50 }, (_, n) =>
          sleep(n * 6).then(() => postUntilDismissed(port, () => replies++)),
        )
        await until(() => replies >= 100)
        await service.stop()
        expect(await Promise.all(clients)).to.eql(Array(50).fill(0))
      })

      it('finishes an event stream and a late reply, and the work after each', async () => {
        const service = await start()
        const [events, late] = [await connect(service.port), await connect(service.port)]
        events.send(head('GET /tokens'))
        await events.receives('data: 5')
        late.send(head('GET /later'))
        const output = await service.stop()
        expect((await events.closed).match(/data: /g)).to.have.length(20)
        expect(output).to.include('saved answer').and.include('saved later')
      })

      it('reads the whole of an upload that it accepts early', async () => {
        const service = await start({ drainDelayMs: 200 })
        const stopped = service.stop()
        await untilPrinted(service.program, 'SIGTERM')
        const headers = { 'content-length': 1_000_000, 'content-type': 'text/plain' }
        const target = { host: HOST, port: service.port, path: '/upload', method: 'POST', headers }
        const request = http.request(target)
        const reply = once(request, 'response').then(([response]) => text(response))
        for (let part = 0; part < 20; part++) {
          request.write(Buffer.alloc(50_000))
          await sleep(70)
        }
        request.end()
        expect(await reply).to.equal('accepted')
        expect(await stopped).to.include('saved 1000000 bytes')
      })

      it('lets the client of an unread upload see its 401', async () => {
        const service = await start({ drainDelayMs: 1000 })
        const stopped = service.stop()
        await untilPrinted(service.program, 'SIGTERM')
        const client = await connect(service.port)
        client.socket.pause()
        client.send(head('POST /private', 'Content-Type: text/plain', 'Content-Length: 8000000'))
        await new Promise((resolve) => client.socket.write(Buffer.alloc(8_000_000), resolve))
        client.socket.resume()
        expect(await client.closed).to.match(/^HTTP\/1.1 401.*denied/s)
        expect(client.error).to.equal(undefined)
        await stopped
      })
    })
  }
}
