import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { expect } from 'chai'
import { startLoad } from 'winddown/testing'
import { linesOf, postPayments, send, startStack, statusOf } from './support/payments.mjs'
import { eventually, launch, untilPrinted } from './support/programs.mjs'
import { freePort, startHaproxy } from './support/servers.mjs'

const fixture = (name) => fileURLToPath(new URL(`fixtures/${name}`, import.meta.url))

const QUEUES = ['captures', 'payouts']

describe('deploys', function () {
  this.timeout(240_000)

  describe('of the settlement engine', () => {
    let stack
    beforeEach(async () => (stack = await startStack()))
    afterEach(() => stack.stop())

    const countJobs = (...states) =>
      Promise.all(
        QUEUES.map((name) => stack.inQueue(name, (queue) => queue.getJobCountByTypes(...states))),
      )

    /** The example's writes are idempotent, so only BullMQ's own counters can show a repeat. */
    async function expectEachSettledOnce(acknowledged) {
      await eventually(async () => {
        await sleep(200)
        return (await countJobs('waiting', 'active')).every((jobs) => jobs === 0)
      }, 120_000)
      const expected = acknowledged.toSorted()
      const rows = await stack.query('SELECT id FROM payments WHERE settled_at IS NOT NULL')
      expect(rows.map(({ id }) => id).toSorted()).to.eql(expected)
      for (const name of QUEUES) {
        const jobs = await stack.inQueue(name, (queue) => queue.getCompleted())
        expect(jobs.map(({ id }) => id).toSorted(), name).to.eql(expected)
        const repeated = jobs.filter((job) => job.attemptsStarted !== 1 || job.stalledCounter > 0)
        expect(
          repeated.map(({ id }) => id),
          `repeated in ${name}`,
        ).to.eql([])
      }
    }

    it('loses and repeats nothing over 20 stops at random moments under load', async () => {
      const acknowledged = []
      let stopsWithBacklog = 0
      for (let stop = 0; stop < 20; stop++) {
        const engine = await stack.startSettlement({ BANK_LATENCY_MS: 20 })
        const load = postPayments(engine.port, acknowledged, 10)
        await load.warm
        await sleep(Math.random() * 400)
        engine.kill('SIGTERM')
        expect(await engine.exited, engine.output).to.equal(0)
        const { losses, statuses } = await load.stop()
        expect(losses).to.eql({})
        expect(statuses).to.have.all.keys('202')
        expect(await countJobs('active')).to.eql([0, 0])
        if ((await countJobs('waiting')).some((jobs) => jobs > 0)) stopsWithBacklog++
      }
      expect(stopsWithBacklog, 'stops that met busy workers').to.be.above(10)
      await stack.startSettlement({ BANK_LATENCY_MS: 0 })
      await expectEachSettledOnce(acknowledged)
      console.log(`      ${acknowledged.length} payments`)
    })

    it('shows clients no error in a rolling restart of three replicas behind HAProxy', async () => {
      const settings = { DRAIN_DELAY_MS: 1500, BANK_LATENCY_MS: 0 }
      const replicas = await Promise.all([1, 2, 3].map(() => stack.startSettlement(settings)))
      const haproxy = await startHaproxy(replicas.map(({ port }) => port))
      const untilStatus = (port, status) =>
        eventually(async () => (await haproxy.stats(port))?.status === status)
      const served = async (port) => Number((await haproxy.stats(port)).hrsp_2xx)
      try {
        for (const { port } of replicas) await untilStatus(port, 'UP')
        const acknowledged = []
        const load = postPayments(haproxy.port, acknowledged, 4)
        await load.warm
        for (const { port, kill, exited } of replicas) {
          kill('SIGTERM')
          await untilStatus(port, 'DOWN')
          expect(await exited).to.equal(0)
          const before = await served(port)
          await stack.startSettlement({ ...settings, port })
          await eventually(async () => (await served(port)) > before)
        }
        const { served: replies, statuses, refused, lost } = await load.stop()
        expect({ statuses, refused, lost }).to.eql({
          statuses: { 202: replies },
          refused: 0,
          lost: 0,
        })
        await expectEachSettledOnce(acknowledged)
        console.log(`      ${replies} payments`)
      } finally {
        await haproxy.kill()
      }
    })

    for (const fault of ['kill', 'freeze']) {
      it(`gives a replica with a wrong URL no request, and keeps the rest after a ${fault} of PostgreSQL`, async () => {
        const settings = { SHUTDOWN_TIMEOUT_MS: 3000 }
        const misspelt = { DATABASE_URL: `${stack.postgres.url}_misspelt` }
        const [retrying, ...replicas] = await Promise.all([
          stack.launch('settlement', misspelt),
          stack.startSettlement(settings),
          stack.startSettlement(settings),
        ])
        await untilPrinted(retrying, 'pool failed to start')
        const listeningPort = await freePort()
        stack.run(fixture('unchecked-start.mjs'), { ...misspelt, PORT: listeningPort })
        await eventually(async () => (await statusOf(listeningPort, '/readyz')) === 503)
        const wrongPorts = [retrying.port, listeningPort]
        const haproxy = await startHaproxy([...wrongPorts, ...replicas.map(({ port }) => port)])
        try {
          for (const port of wrongPorts) {
            await eventually(async () => (await haproxy.stats(port))?.status === 'DOWN')
          }
          const load = postPayments(haproxy.port, [], 2)
          await load.warm
          stack.postgres[fault]()
          for (const replica of replicas) {
            await eventually(async () => (await statusOf(replica.port, '/healthz')) === 503)
            const { ready, components } = await (await send('GET', replica.port, '/healthz')).json()
            expect(ready).to.equal(true)
            expect(components.find(({ name }) => name === 'pool')).to.include({ ok: false })
            expect(linesOf(replica).map(({ msg }) => msg)).to.include('pool is unhealthy')
          }
          // Several of HAProxy's checks.
          await sleep(1000)
          const { served, statuses, lost } = await load.stop()
          expect({ statuses, lost }).to.eql({ statuses: { 202: served }, lost: 0 })
          for (const port of wrongPorts) {
            expect(await haproxy.stats(port)).to.include({ status: 'DOWN', stot: '0' })
          }
          for (const { port } of replicas) {
            expect(await haproxy.stats(port)).to.include({ status: 'UP', chkdown: '0' })
          }
        } finally {
          if (fault === 'freeze') stack.postgres.thaw()
          await haproxy.kill()
        }
      })
    }

    it('is live but not ready during the drain delay', async () => {
      const { port, kill } = await stack.startSettlement({ DRAIN_DELAY_MS: 2000 })
      kill('SIGTERM')
      await eventually(async () => (await statusOf(port, '/readyz')) === 503)
      expect(await statusOf(port, '/livez')).to.equal(200)
    })
  })

  it('loses no request under node:cluster', async () => {
    const port = await freePort()
    const primary = launch(process.execPath, [fixture('cluster.mjs')], { env: { PORT: port } })
    for (const id of [1, 2]) await untilPrinted(primary, `worker ${id} is running`)
    const load = startLoad({ url: `http://127.0.0.1:${port}`, fresh: 0 })
    await load.warm
    primary.kill('SIGTERM')
    expect(await primary.exited, primary.output).to.equal(0)
    const { served, statuses, losses } = await load.stop()
    expect({ statuses, losses }).to.eql({ statuses: { 200: served }, losses: {} })
  })
})
