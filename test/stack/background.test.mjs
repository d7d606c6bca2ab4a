import { fileURLToPath } from 'node:url'
import { Queue } from 'bullmq'
import { expect } from 'chai'
import { Client } from 'pg'
import { expectEveryOrderStored, expectForcedAfterCrash } from '../process/background-support.mjs'
import { launch, untilPrinted } from './support/programs.mjs'
import { startPostgres, startRedis } from './support/servers.mjs'

const WAYS = ['run', 'registerGracefulShutdown']
const LEFTOVERS = fileURLToPath(new URL('fixtures/leftovers.mjs', import.meta.url))

describe('background work', () => {
  let postgres, redis, admin

  before(async () => {
    ;[postgres, redis] = await Promise.all([startPostgres(), startRedis()])
    admin = new Client(postgres.url)
    await admin.connect()
    await admin.query('CREATE TABLE notes (id int)')
  })
  afterEach(() => admin.query('TRUNCATE notes'))
  after(() => admin.end().then(() => Promise.all([postgres.kill(), redis.kill()])))

  for (const framework of ['http', 'express', 'fastify']) {
    const extra = framework === 'fastify' ? ['onResponse'] : []
    for (const way of WAYS) {
      describe(`of ${framework} handlers, through ${way}`, () => {
        for (const kind of ['fetch', 'http', 'timer', 'tracked', ...extra]) {
          it(`is all stored (${kind})`, () => expectEveryOrderStored(framework, way, kind))
        }
        it('is all stored (three queries)', () =>
          expectEveryOrderStored(framework, way, 'queries', postgres.url))
        it('is cut off after a crash', () => expectForcedAfterCrash(framework, way))
      })
    }
    for (const kind of ['fetch', 'timer']) {
      it(`of ${framework} handlers is all stored through gracefulShutdown (${kind})`, () =>
        expectEveryOrderStored(framework, 'gracefulShutdown', kind))
    }
  }

  for (const way of WAYS) {
    for (const [scenario, title] of [
      ['timer', 'that a BullMQ job leaves behind a timer'],
      ['queries', 'that a BullMQ job leaves behind three queries'],
      ['tick', 'of a tick that nobody registered'],
      ['sandbox', 'of a sandboxed job whose whole process group is signalled'],
    ]) {
      it(`${title} is stored, through ${way}`, async () => {
        const queue = new Queue(scenario + way, { connection: { url: redis.url } })
        await queue.add('job', {}).finally(() => queue.close())
        const args = [LEFTOVERS, scenario, way, postgres.url, redis.url]
        const service = launch(process.execPath, args, { detached: true })
        await untilPrinted(service, 'working')
        process.kill(-Number(service.pid), 'SIGTERM')
        expect(await service.exited, service.output).to.equal(0)
        expect((await admin.query('SELECT * FROM notes')).rowCount, service.output).to.equal(1)
      })
    }
  }
})
