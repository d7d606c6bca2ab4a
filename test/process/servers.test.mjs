import { once } from 'node:events'
import http2 from 'node:http2'
import { expect } from 'chai'
import { cleanUp, connect, defer, head, HOST, UPGRADE } from '../adapters/http-support.mjs'
import { launch } from './support.mjs'

const EARLY = ['run', 'registerGracefulShutdown']

async function serve(kind, way) {
  const { child, ended, printed } = launch('servers', [kind, way])
  defer(() => child.kill('SIGKILL'))
  const [line] = await once(child.stdout, 'data')
  async function expectCleanStop() {
    await printed('handling')
    child.kill('SIGTERM')
    const { code, lines, stderr } = await ended
    expect(code, stderr).to.equal(0)
    expect(lines.slice(1)).to.eql(['handling', 'handled', 'pool ended'])
  }
  return { port: Number(line.match(/\d+/)), expectCleanStop }
}

describe('a real server in a real process', () => {
  afterEach(cleanUp)

  for (const kind of ['http', 'fastify']) {
    for (const way of [...EARLY, 'gracefulShutdown']) {
      it(`drains every kind of ${kind} connection through ${way}`, async () => {
        const { port, expectCleanStop } = await serve(kind, way)
        const [idle, events, socket, slow] = await Promise.all(
          Array.from({ length: 5 }, () => connect(port)),
        )
        idle.send(head('GET /'))
        events.send(head('GET /events'))
        socket.send(head('GET /', ...UPGRADE))
        await Promise.all([idle.receives('ok'), events.receives('data'), socket.receives('hello')])
        slow.send(head('GET /slow'))
        await expectCleanStop()
        expect(await slow.closed).to.match(/Connection: close.*ok$/s)
        expect(await events.closed).to.match(/\r\n0\r\n\r\n$/)
      })
    }
  }

  for (const kind of ['http2', 'fastify-http2']) {
    for (const way of EARLY) {
      it(`drains ${kind} sessions through ${way}`, async () => {
        const { port, expectCleanStop } = await serve(kind, way)
        const [idle, busy] = [0, 1].map(() => http2.connect(`http://${HOST}:${port}`))
        const goaway = once(idle, 'goaway')
        await idle.request({ ':path': '/' }).toArray()
        const bodies = ['/events', '/slow'].map((path) => busy.request({ ':path': path }).toArray())
        await expectCleanStop()
        await goaway
        expect((await Promise.all(bodies)).map(String)).to.eql(['data: 1\n\n', 'ok'])
      })
    }
  }
})
