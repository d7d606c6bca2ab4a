import { once } from 'node:events'
import { createServer } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect } from 'chai'
import { Redis } from 'ioredis'
import { Pool } from 'pg'
import { adapters, createContainer } from 'winddown'
import { linesOf, startStack, statusOf } from './support/payments.mjs'
import { eventually, runToEnd } from './support/programs.mjs'
import { freePort, host } from './support/servers.mjs'

describe('a check that gets no answer', function () {
  this.timeout(60_000)
  let stack
  before(async () => (stack = await startStack()))
  afterEach(() => [stack.postgres, stack.redis].forEach((server) => server.thaw()))
  after(() => stack.stop())

  const newPool = (max) => ({
    create: () => new Pool({ connectionString: stack.postgres.url, max }),
    start: (pool) => pool.query('select 1'),
    adapter: adapters.pg(),
  })

  async function started(parts) {
    const container = createContainer({ timeoutMs: 6000 }).register(parts)
    await container.start()
    return container
  }

  /** Long enough for the check to time out, and for its result to grow old. */
  async function keepAsking(container) {
    for (const pauseMs of [1100, 0]) {
      expect(await container.health()).to.include({ ok: false })
      await sleep(pauseMs)
    }
    await container.health()
  }

  async function expectNoWait(container) {
    await container.dispose().catch(() => {})
    const { ok, cut } = container.report
    expect({ ok, cut }, JSON.stringify(container.report)).to.eql({ ok: true, cut: undefined })
  }

  it('neither piles up nor holds a shutdown behind a frozen PostgreSQL', async () => {
    const container = await started({ pool: newPool(10) })
    stack.postgres.freeze()
    await keepAsking(container)
    expect(container.cradle.pool).to.include({ totalCount: 1, waitingCount: 0 })
    await expectNoWait(container)
  })

  it('neither piles up nor holds a shutdown behind a full pool', async () => {
    const container = await started({
      pool: newPool(1),
      listener: {
        stage: 'service',
        dependsOn: ['pool'],
        create: ({ pool }) => pool.connect(),
        dispose: (client) => client.release(),
      },
    })
    await keepAsking(container)
    expect(container.cradle.pool.waitingCount).to.be.at.most(1)
    await expectNoWait(container)
  })

  it('does not pile up behind a frozen Redis, nor count as background work', async () => {
    const container = await started({
      redis: {
        create: () => new Redis(stack.redis.url),
        start: (redis) => redis.ping(),
        adapter: adapters.redis(),
      },
    })
    stack.redis.freeze()
    await keepAsking(container)
    expect(container.cradle.redis.commandQueue.length).to.equal(1)
    // QUIT needs an answer, with or without a check.
    container.on('component:disposing', stack.redis.thaw)
    await expectNoWait(container)
  })

  it('does not hold the shutdown of an idle service on Prisma', async () => {
    const engine = await stack.startSettlement({ SHUTDOWN_TIMEOUT_MS: 6000 })
    stack.postgres.freeze()
    await eventually(async () => (await statusOf(engine.port, '/healthz')) === 503)
    engine.kill('SIGTERM')
    expect(await engine.exited, engine.output).to.equal(0)
    expect(linesOf(engine).at(-1).msg, engine.output).to.include('clean')
  })

  it('does not hold a shutdown with a call that was given its signal', async () => {
    const port = await freePort()
    const silent = createServer().listen(port, host)
    await once(silent, 'listening')
    const check = (url, { signal }) => fetch(url, { signal })
    const container = await started({ api: { value: `http://${host}:${port}`, check } })
    const health = container.health()
    await once(silent, 'request')
    await expectNoWait(container).finally(() => silent.close().closeAllConnections())
    expect(await health).to.include({ ready: false })
  })

  it('does not keep a process alive', async () => {
    const program = `
      const check = () => new Promise(() => {})
      const container = require('winddown').createContainer().register('db', { value: {}, check })
      container.start().then(container.health).then(() => console.log('waited for the limit'))`
    expect(await runToEnd(process.execPath, ['-e', program])).to.equal('')
  })
})
