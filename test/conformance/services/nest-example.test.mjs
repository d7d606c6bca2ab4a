import { cpSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect } from 'chai'
import { Redis } from 'ioredis'
import { Pool } from 'pg'
import { startLoad } from 'winddown/testing'
import { ignore } from '../../stack/support/hooks.mjs'
import { eventually, launch, runToEnd, untilPrinted } from '../../stack/support/programs.mjs'
import { freePort, host, startPostgres, startRedis } from '../../stack/support/servers.mjs'
import { ROOT, useProject } from './project.mjs'

const THE_CALL = 'registerGracefulShutdown({ resources: { app } });'
const HOOKS = 'app.enableShutdownHooks();'
const NOTHING = { requests: 0, confirmations: 0, jobs: 0, ticks: 0 }
/** For the docs' table: prints what this many stops lose, with winddown and with Nest's hooks. */
const STOPS = Number(process.env.NEST_STOPS ?? 0)

describe('examples/nest', function () {
  this.timeout(120_000 + STOPS * 30_000)
  const project = useProject()
  let postgres, pool, redisServer, redis

  before(async () => {
    for (const name of ['src', 'tsconfig.json', 'package.json']) {
      cpSync(join(ROOT, 'examples/nest', name), join(project.folder, name), { recursive: true })
    }
    await runToEnd(process.execPath, [
      join(ROOT, 'node_modules/typescript/bin/tsc'),
      '-p',
      project.folder,
    ])
    ;[postgres, redisServer] = await Promise.all([startPostgres(), startRedis()])
    pool = new Pool({ connectionString: postgres.url }).on('error', ignore)
    redis = new Redis(redisServer.url)
  })
  after(async () => {
    redis?.disconnect()
    await pool?.end()
    await Promise.all([postgres?.kill(), redisServer?.kill()])
  })

  const countOf = async (rows) =>
    (await pool.query(`select count(*)::int from ${rows}`)).rows[0].count

  /** The example's main.js, with other code before `listen()` and after it. */
  function mainWith(before, after) {
    const source = readFileSync(join(project.folder, 'dist/main.js'), 'utf8')
    expect(source).to.include(THE_CALL)
    const file = join(project.folder, 'dist/changed.js')
    writeFileSync(
      file,
      source.replace(THE_CALL, before).replace('console.log', `${after}console.log`),
    )
    return file
  }

  /** Sends SIGTERM while requests, jobs and a tick are running, and counts what was lost. */
  async function deploy(platform, { before = THE_CALL, after = '', delayMs = 0 } = {}) {
    await Promise.all([pool.query('drop table if exists orders, reports'), redis.flushall()])
    const port = await freePort()
    const env = {
      NO_COLOR: '1',
      PLATFORM: platform,
      PORT: port,
      DATABASE_URL: postgres.url,
      REDIS_URL: redisServer.url,
    }
    const service = launch(process.execPath, [mainWith(before, after)], { env })
    await untilPrinted(service, 'Listening on')
    const url = `http://${host}:${port}/orders`
    const load = startLoad({ url, method: 'POST', connections: 4, fresh: 0, maxMs: 90_000 })
    const isWorking = async () =>
      (await countOf('reports')) && countOf('orders where shipments > 0')
    await eventually(isWorking, 60_000)
    await sleep(delayMs)
    service.kill('SIGTERM')
    const exitCode = await service.exited
    const { served, lost, losses: how } = await load.stop()

    const [orders, waiting] = [await countOf('orders'), await redis.llen('bull:shipping:wait')]
    const [shipped, completed] = [
      await countOf('orders where shipments = 1'),
      await redis.zcard('bull:shipping:completed'),
    ]
    const losses = {
      requests: Math.max(lost, Math.abs(orders - served)),
      confirmations: await countOf('orders where not confirmed'),
      jobs: orders - waiting - Math.min(shipped, completed),
      ticks: await countOf('reports where orders is null'),
    }
    const counts = {
      how,
      orders,
      waiting,
      shipped,
      completed,
      active: await redis.llen('bull:shipping:active'),
    }
    return { exitCode, losses, output: service.output + JSON.stringify(counts) }
  }

  const WAYS = {
    'as it is': {},
    'with enableShutdownHooks() left in': { before: HOOKS + THE_CALL },
    'with both calls after listen()': { before: '', after: THE_CALL + HOOKS },
  }

  for (const platform of ['express', 'fastify']) {
    for (const [way, changes] of Object.entries(WAYS)) {
      it(`loses nothing on ${platform}, ${way}`, async () => {
        const { exitCode, losses, output } = await deploy(platform, changes)
        expect({ exitCode, losses }, output).to.eql({ exitCode: 0, losses: NOTHING })
        expect(output)
          .to.match(/\bclean\b/)
          .and.not.include('ERROR')
      })
    }

    it(`is not called clean on ${platform} when winddown gets only the server`, async () => {
      const before = 'registerGracefulShutdown({ server: app.getHttpServer() });'
      const { output } = await deploy(platform, { before })
      expect(output)
        .to.include('resources: { app }')
        .and.not.match(/\bclean\b/)
    })

    if (STOPS === 0) continue
    it(`measures ${STOPS} stops on ${platform}`, async () => {
      for (const before of [THE_CALL, HOOKS]) {
        const total = { ...NOTHING }
        for (let stop = 0; stop < STOPS; stop++) {
          const { losses } = await deploy(platform, { before, delayMs: Math.random() * 1000 })
          for (const key in total) total[key] += losses[key]
        }
        console.log(before, total)
        if (before === THE_CALL) expect(total).to.eql(NOTHING)
      }
    })
  }
})
