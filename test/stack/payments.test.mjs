import { randomUUID } from 'node:crypto'
import { join } from 'node:path'
import { expect } from 'chai'
import { example, send, startStack, statusOf, untilReady } from './support/payments.mjs'
import { eventually } from './support/programs.mjs'
import { freePort } from './support/servers.mjs'

describe('examples/payments', function () {
  this.timeout(120_000)
  let stack
  before(async () => (stack = await startStack()))
  after(() => stack.stop())

  it('starts four services, takes a payment through them all, and stops cleanly', async () => {
    await stack.query('DROP TABLE payments, search_entries')
    const ports = await Promise.all([freePort(), freePort(), freePort(), freePort()])
    const [gateway, fx, settlement, indexer] = ports
    const program = stack.run(join(example, 'dist/start.js'), {
      GATEWAY_PORT: gateway,
      FX_PORT: fx,
      SETTLEMENT_PORT: settlement,
      INDEXER_PORT: indexer,
    })
    for (const port of ports) await untilReady(program, port)
    const read = async (port, path) => (await send('GET', port, path)).json()

    const order = { id: randomUUID(), payee: 'Bakery', cents: 1000, currency: 'GBP' }
    expect((await send('POST', gateway, '/payments', order)).status).to.equal(404)
    await send('PUT', fx, '/rates/GBP', { euros: 1.25 })
    expect((await send('POST', gateway, '/payments', { ...order, cents: -1 })).status).to.equal(400)
    expect((await send('POST', gateway, '/payments', order)).status).to.equal(202)

    await eventually(async () => (await read(indexer, '/search?payee=bakery')).length === 1)
    const payment = await read(gateway, `/payments/${order.id}`)
    expect(payment).to.include({ payee: 'Bakery', euroCents: 1250 })
    expect(payment.settledAt).to.be.a('string')
    expect((await send('POST', indexer, `/reindex/${order.id}`)).status).to.equal(202)

    program.kill('SIGINT')
    expect(await program.exited, program.output).to.equal(0)
    for (const port of ports) expect(await statusOf(port, '/livez')).to.equal(undefined)
  })
})
