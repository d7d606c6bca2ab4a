import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { connect, createServer } from 'node:net'
import { join } from 'node:path'
import { pipeline } from 'node:stream'
import { fileURLToPath } from 'node:url'
import { Queue } from 'bullmq'
import { Client } from 'pg'
import { startLoad } from 'winddown/testing'
import { eventually, launch } from './programs.mjs'
import { freePort, host, startPostgres, startRedis } from './servers.mjs'

export const example = fileURLToPath(new URL('../../../examples/payments', import.meta.url))

export const newPayment = () => ({ id: randomUUID(), payee: 'Bakery', euroCents: 1250 })

export function send(method, port, path, body) {
  return fetch(`http://${host}:${port}${path}`, {
    method,
    headers: { connection: 'close', ...(body && { 'content-type': 'application/json' }) },
    body: JSON.stringify(body),
  })
}

/** The status of a GET, or `undefined` if nothing listens. */
export function statusOf(port, path) {
  return send('GET', port, path).then(
    ({ status }) => status,
    () => undefined,
  )
}

export function untilReady(program, port) {
  return eventually(async () => {
    if (!program.isRunning()) throw new Error(`Ended before it was ready:\n${program.output}`)
    return (await statusOf(port, '/readyz')) === 200
  }, 60_000)
}

/** What a service has logged. */
export function linesOf({ output }) {
  return output
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
}

/** Makes a server that is running already come up on `port` too. */
export async function relay(port, serverPort) {
  const server = createServer((socket) =>
    pipeline(socket, connect(serverPort, host), socket, () => {}),
  )
  await once(server.listen(port, host), 'listening')
  return server
}

/** Posts new payments without pause, and adds the id of each that gets a 202 to `acknowledged`. */
export function postPayments(port, acknowledged, connections) {
  return startLoad({
    url: `http://${host}:${port}/payments`,
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: () => JSON.stringify(newPayment()),
    connections,
    fresh: 0,
    maxMs: 90_000,
    onOutcome: ({ status, sent }) => status === 202 && acknowledged.push(JSON.parse(sent).id),
  })
}

/** A Redis and a PostgreSQL with the example's tables, and the means to run services on them. */
export async function startStack() {
  const [redis, postgres] = [await startRedis(), await startPostgres()]
  const env = { REDIS_URL: redis.url, DATABASE_URL: postgres.url, HOST: host, DRAIN_DELAY_MS: '0' }
  const programs = []

  async function query(sql) {
    const client = new Client(postgres.url)
    await client.connect()
    return (await client.query(sql).finally(() => client.end())).rows
  }

  async function inQueue(name, read) {
    const queue = new Queue(name, { connection: { url: redis.url } })
    return read(queue).finally(() => queue.close())
  }

  function run(script, settings) {
    const program = launch(process.execPath, [script], { env: { ...env, ...settings } })
    programs.push(program)
    return program
  }

  async function launchService(name, { port, ...settings } = {}) {
    port ??= await freePort()
    const script = join(example, `dist/services/${name}.js`)
    const program = run(script, { [`${name.toUpperCase()}_PORT`]: port, ...settings })
    return Object.assign(program, { port })
  }

  async function startSettlement(settings) {
    const program = await launchService('settlement', settings)
    await untilReady(program, program.port)
    return program
  }

  async function stop() {
    for (const program of programs) program.kill('SIGTERM')
    await Promise.all(programs.map((program) => program.exited))
    await Promise.all([redis.kill(), postgres.kill()])
  }

  await query(readFileSync(join(example, 'prisma/schema.sql'), 'utf8'))
  return { redis, postgres, env, query, inQueue, run, launch: launchService, startSettlement, stop }
}
