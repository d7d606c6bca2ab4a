// A service on a free loopback port, with one route, a stand-in for a pool, and one drainer.
import { once } from 'node:events'
import { writeSync } from 'node:fs'
import { createServer } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { now } from '../harness/clock.js'
import { seeded } from '../harness/statistics.js'

const { framework, drainer, queryMs, afterReplyMs, seed } = JSON.parse(process.argv[2])
const ADDRESS = { host: '127.0.0.1', port: 0, backlog: 4096 }

const random = seeded(seed)
const seen = { queries: 0, inTime: 0, poolClosed: false, lastReplyAt: 0, promised: 0, stored: 0 }
const pool = {
  async query() {
    seen.queries++
    await sleep(1 + random(queryMs))
    if (!seen.poolClosed) seen.inTime++
  },
  async end() {
    seen.poolClosed = true
  },
}

/** Nothing awaits this, and no library is told of it. */
async function workAfterReply() {
  seen.promised++
  await sleep(afterReplyMs)
  await pool.query()
  if (!seen.poolClosed) seen.stored++
}

async function replyAfterQuery(reply) {
  await pool.query()
  reply()
  seen.lastReplyAt = now()
  if (afterReplyMs) await workAfterReply()
}

/** With no query it replies at once, so that nothing dilutes what a drainer costs. */
const handle = queryMs ? (reply) => void replyAfterQuery(reply) : (reply) => reply()

const FRAMEWORKS = {
  'node:http': () => ({ server: createServer((_, response) => handle(() => response.end('ok'))) }),
  async Express() {
    const { default: express } = await import('express')
    const app = express().get('/', (_, response) => handle(() => response.send('ok')))
    return { server: createServer(app) }
  },
  async Fastify() {
    const { default: Fastify } = await import('fastify')
    const fastify = Fastify().get('/', (_, reply) => handle(() => void reply.send('ok')))
    return { server: fastify.server, fastify }
  },
}

const { server, fastify } = await FRAMEWORKS[framework]()
const began = performance.now()
if (drainer) (await import(`../drainers/${drainer}.js`)).default({ server, fastify, pool })
const setUpMs = performance.now() - began
await (fastify ? fastify.listen(ADDRESS) : once(server.listen(ADDRESS), 'listening'))

process.on('exit', () => writeSync(1, JSON.stringify(seen)))
process.on('disconnect', () => process.exit(1))
process.on('message', () => process.send(process.cpuUsage()))
process.send({ port: server.address().port, setUpMs })
