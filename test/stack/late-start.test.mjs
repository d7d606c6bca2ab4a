import { expect } from 'chai'
import { linesOf, relay, startStack, statusOf, untilReady } from './support/payments.mjs'
import { untilPrinted } from './support/programs.mjs'
import { freePort, host, startRedis } from './support/servers.mjs'

const postgresAt = (port) => `postgres://test@${host}:${port}/postgres`
const redisAt = (port) => `redis://${host}:${port}`

describe('a payments service that cannot reach its servers', function () {
  this.timeout(60_000)
  let stack
  before(async () => (stack = await startStack()))
  after(() => stack.stop())

  it('says what it waits for, and becomes ready when they have come up', async () => {
    const [postgresPort, redisPort] = [await freePort(), await freePort()]
    const engine = await stack.launch('settlement', {
      DATABASE_URL: postgresAt(postgresPort),
      REDIS_URL: redisAt(redisPort),
    })
    async function comeUp(name, start) {
      await untilPrinted(engine, `waiting for ${name}: start, try`)
      expect(await statusOf(engine.port, '/readyz')).to.not.equal(200)
      const server = await start()
      return { server, at: performance.now() }
    }
    const postgres = await comeUp('pool', () => relay(postgresPort, stack.postgres.port))
    const redis = await comeUp('redis', () => startRedis({ port: redisPort }))
    try {
      await untilReady(engine, engine.port)
      console.log(`      ready ${Math.round(performance.now() - redis.at)} ms after the last`)
      expect(engine.output).to.include(`after: connect ECONNREFUSED ${host}:${postgresPort}`)
      engine.kill('SIGTERM')
      expect(await engine.exited, engine.output).to.equal(0)
    } finally {
      postgres.server.close()
      await redis.server.kill()
    }
  })

  it('is live but never ready if it starts without them, and stops cleanly', async () => {
    const indexer = await stack.launch('indexer', { REDIS_URL: redisAt(await freePort()) })
    await untilPrinted(indexer, 'Started in')
    expect(await statusOf(indexer.port, '/readyz')).to.equal(503)
    expect(await statusOf(indexer.port, '/livez')).to.equal(200)
    indexer.kill('SIGTERM')
    expect(await indexer.exited, indexer.output).to.equal(0)
  })

  const WRONG = [
    ['pool', async () => ({ DATABASE_URL: `${stack.postgres.url}_misspelt` })],
    ['redis', async () => ({ REDIS_URL: redisAt(await freePort()) })],
  ]
  for (const [culprit, wrongUrl] of WRONG) {
    it(`exits 1 at the limit, naming ${culprit}`, async () => {
      const program = await stack.launch('settlement', {
        ...(await wrongUrl()),
        START_TIMEOUT_MS: 2000,
      })
      expect(await program.exited, program.output).to.equal(1)
      const lines = linesOf(program)
      const { err } = lines.find(({ event }) => event === 'started')
      expect(err.message).to.include(`'${culprit}' at the startTimeoutMs of 2000 ms`)
      expect(
        lines.find(({ event }) => event === 'stopped'),
        program.output,
      ).to.include({ ok: true })
    })

    it(`ends in time on SIGTERM while ${culprit} is waiting`, async () => {
      const program = await stack.launch('settlement', await wrongUrl())
      await untilPrinted(program, culprit)
      program.kill('SIGTERM')
      expect(await program.exited, program.output).to.equal(0)
      const stopped = linesOf(program).find(({ event }) => event === 'stopped')
      expect(stopped, program.output).to.include({ ok: true, timedOut: false })
      expect(stopped).to.not.have.property('cut')
      console.log(`      closed in ${Math.round(stopped.durationMs)} ms`)
    })
  }
})
