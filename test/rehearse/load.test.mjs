import { expect } from 'chai'
import net from 'node:net'
import sinon from 'sinon'
import { startLoad } from 'winddown/testing'
import { freePort } from '../stack/support/servers.mjs'
import { failureOf, withTcpServer } from './support.mjs'

const reply = (status) => `HTTP/1.1 ${status} X\r\nContent-Length: 2\r\n\r\nok`
const onRequest = (act) => (socket) => socket.on('data', (data) => act(socket, String(data)))

/** The first `count` outcomes of one keep-alive client. */
async function outcomesOf(url, count, options) {
  const outcomes = []
  let load
  await new Promise((resolve) => {
    const onOutcome = (outcome) => outcomes.push(outcome) === count && resolve()
    load = startLoad({ url, connections: 1, onOutcome, ...options })
  })
  const tally = await load.stop()
  return { outcomes, tally, words: outcomes.map(({ kind, how }) => `${kind}: ${how}`) }
}

describe('startLoad', () => {
  const SERVERS = {
    'served: HTTP 200': (socket) => socket.write(reply(200)),
    'served: HTTP 429': (socket) => socket.write(reply(429)),
    'served: HTTP 201': (socket) => socket.end('HTTP/1.0 201 X\r\n\r\nends with the connection'),
    'lost: HTTP 503': (socket) => socket.write(reply(503)),
    'lost: unanswered': (socket) => socket.destroy(),
    'lost: reset': (socket) => socket.resetAndDestroy(),
    'lost: cut short': (socket) => socket.end(reply(200).slice(0, -1)),
    'lost: not HTTP': (socket) => socket.end('-ERR unknown command\r\n'),
  }
  for (const [expected, act] of Object.entries(SERVERS)) {
    it(`tells "${expected}"`, async () => {
      const { words } = await withTcpServer(onRequest(act), (url) => outcomesOf(url, 2))
      expect(words).to.eql([expected, expected])
    })
  }

  it('counts a closed port as refused, by each name of this machine', async () => {
    const port = await freePort()
    for (const host of ['127.0.0.1', 'localhost', '[::1]']) {
      const { words } = await outcomesOf(`http://${host}:${port}`, 1)
      expect(words).to.eql(['refused: no connection'])
    }
  })

  // `body` is called just before the write, so the client cannot have noticed the close.
  for (const close of ['destroy', 'resetAndDestroy']) {
    it(`does not blame a server for a keep-alive connection ended by ${close}() before the write`, async () => {
      let open
      let requests = 0
      const body = () => {
        if (++requests === 2) open[close]()
        return requests === 2 ? 'x'.repeat(100_000) : 'x'
      }
      const { outcomes, tally } = await withTcpServer(
        onRequest((socket) => (open = socket).write(reply(200))),
        (url) => outcomesOf(url, 3, { method: 'POST', body }),
      )
      expect(outcomes.map(({ how }) => how)).to.eql(['HTTP 200', 'already closed', 'HTTP 200'])
      expect(tally).to.include({ served: 2, refused: 1, raced: 1, lost: 0 })
    })
  }

  it('does not blame a server that closes after each reply without saying so', async () => {
    const { tally } = await withTcpServer(
      onRequest((socket) => socket.write(reply(200), () => socket.destroy())),
      (url) => outcomesOf(url, 20),
    )
    expect(tally).to.include({ served: 20, lost: 0 })
  })

  it('does not blame a server whose close comes between the last look and the write', async () => {
    let open
    const { words } = await withTcpServer(
      onRequest((socket) => (open = socket).write(reply(200))),
      (url) => {
        const { cork } = net.Socket.prototype
        sinon.stub(net.Socket.prototype, 'cork').callsFake(function () {
          open?.destroy()
          cork.call(this)
        })
        return outcomesOf(url, 2).finally(() => sinon.restore())
      },
    )
    expect(words).to.eql(['served: HTTP 200', 'refused: already closed'])
  })

  it('counts a connect that is reset before the request is written as refused', async () => {
    const { outcomes } = await withTcpServer(
      () => {},
      (url, server) => {
        // The system has completed the handshake by then, and neither side has been told.
        process.nextTick(() => process.nextTick(() => server.close()))
        return outcomesOf(url, 1)
      },
    )
    expect(outcomes[0].kind).to.equal('refused')
  })

  it('uses keep-alive connections and fresh ones, half and half', async () => {
    const kinds = []
    const note = (socket, request) => {
      if (kinds.push(/connection: (.*)\r/i.exec(request)[1]) === 4) done()
    }
    let done
    const allSent = new Promise((resolve) => (done = resolve))
    const tally = await withTcpServer(onRequest(note), async (url) => {
      const load = startLoad({ url, connections: 4 })
      await allSent
      return load.stop(0)
    })
    expect(kinds).to.have.members(['close', 'close', 'keep-alive', 'keep-alive'])
    expect(tally.losses).to.have.all.keys('unanswered')
    expect(tally.lost).to.equal(4)
  })

  it('gives each outcome its request and its reply', async () => {
    const { outcomes } = await withTcpServer(onRequest(SERVERS['served: HTTP 200']), (url) =>
      outcomesOf(url, 1, { method: 'put', body: () => 'first' }),
    )
    expect(outcomes[0]).to.include({ status: 200, reply: 'ok', sent: 'first' })
  })

  it('stops by itself', async () => {
    let ended
    const hungUp = new Promise((resolve) => (ended = resolve))
    const answer = (socket) => onRequest(SERVERS['served: HTTP 200'])(socket).on('close', ended)
    await withTcpServer(answer, async (url) => {
      const load = startLoad({ url, connections: 1, maxMs: 20 })
      await hungUp
      expect(await load.stop()).to.include({ lost: 0, refused: 0 })
    })
  })

  it('passes on what a callback throws', async () => {
    const body = () => expect.fail('no body')
    const load = startLoad({ url: `http://127.0.0.1:${await freePort()}`, body })
    await load.warm
    expect((await failureOf(load.stop())).message).to.equal('no body')
  })
})
