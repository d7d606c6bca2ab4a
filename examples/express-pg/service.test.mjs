import { expect } from 'chai'
import { once } from 'node:events'
import { request } from 'node:http'
import { json } from 'node:stream/consumers'
import sinon from 'sinon'
import { serve } from './service.mjs'

describe('examples/express-pg', () => {
  let pool, server, handle, exited

  beforeEach(async () => {
    pool = { query: sinon.stub(), end: sinon.stub().resolves() }
    exited = new Promise((resolve) => sinon.stub(process, 'exit').callsFake(resolve))
    ;({ server, handle } = serve({ pool, port: 0, host: '127.0.0.1', logger: false }))
    await once(server, 'listening')
  })

  afterEach(() => {
    handle.unregister()
    sinon.restore()
    server.close().closeAllConnections()
  })

  /** Posts a note, and resolves once its handler is waiting for the database. */
  async function postNote() {
    const query = sinon.promise()
    const queried = sinon.promise()
    pool.query.callsFake(() => {
      void queried.resolve()
      return query
    })
    const headers = { 'content-type': 'application/json' }
    const url = `http://127.0.0.1:${server.address().port}/notes`
    const sent = request(url, { method: 'POST', headers }).end('{"text":"Buy milk"}')
    const reply = once(sent, 'response').then(
      ([response]) => json(response),
      (error) => error.code,
    )
    await queried
    return { query, reply }
  }

  for (const signal of ['SIGTERM', 'SIGINT']) {
    it(`stops listening at once on ${signal}, ends the pool and exits 0`, async () => {
      process.emit(signal)
      expect(server.listening).to.equal(false)
      expect(await exited).to.equal(0)
      sinon.assert.callOrder(pool.end, process.exit)
    })
  }

  it('is ready while it serves', async () => {
    const reply = await fetch(`http://127.0.0.1:${server.address().port}/readyz`)
    expect([reply.status, await reply.text()]).to.eql([200, 'running'])
  })

  it('answers a request in flight before it ends the pool', async () => {
    const { query, reply } = await postNote()
    process.emit('SIGTERM')
    await new Promise((resolve) => setTimeout(resolve, 20))
    sinon.assert.notCalled(pool.end)

    await query.resolve({ rows: [{ id: 1 }] })
    expect(await reply).to.eql({ id: 1 })
    expect(await exited).to.equal(0)
    sinon.assert.calledOnce(pool.end)
  })

  it('shuts down once, however many signals come', async () => {
    process.emit('SIGTERM')
    process.emit('SIGINT')
    await exited
    sinon.assert.calledOnce(pool.end)
    sinon.assert.calledOnce(process.exit)
  })

  it('exits 1 if the pool fails to end', async () => {
    pool.end.rejects(new Error('connection lost'))
    process.emit('SIGTERM')
    expect(await exited).to.equal(1)
  })

  it('exits 1 after 10 seconds if the pool hangs', async () => {
    const clock = sinon.useFakeTimers()
    pool.end.returns(sinon.promise())
    process.emit('SIGTERM')

    await clock.tickAsync(9_999)
    sinon.assert.notCalled(process.exit)
    await clock.tickAsync(1)
    sinon.assert.calledOnceWithExactly(process.exit, 1)
  })

  it('cuts a request that hangs, and still ends the pool in time', async () => {
    const { reply } = await postNote()
    const clock = sinon.useFakeTimers()
    process.emit('SIGTERM')

    await clock.tickAsync(10_000)
    sinon.assert.calledOnce(pool.end)
    sinon.assert.calledOnceWithExactly(process.exit, 1)
    clock.restore()
    expect(await reply).to.equal('ECONNRESET')
  })
})
