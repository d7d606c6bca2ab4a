import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'chai'
import { Client } from 'pg'
import { formatRehearsal, rehearse } from 'winddown/testing'
import { eventually, findProgram, launch, untilPrinted } from '../../stack/support/programs.mjs'
import { freePort, host, startPostgres } from '../../stack/support/servers.mjs'
import { load, versionOf } from '../harness/libraries.mjs'
import { ROOT, useProject } from './project.mjs'

const page = readFileSync(join(ROOT, 'docs/recipes.md'), 'utf8')
const recipes = new Map(
  [...page.matchAll(/^## (.+)\n[^]*?^```js\n([^]*?)^```$/gm)].map(([, title, code]) => [
    title,
    code,
  ]),
)

const CHROMIUM_FLAGS = [
  ...(process.getuid() === 0 ? ['--no-sandbox'] : []),
  '--disable-gpu --disable-quic --no-first-run --disable-sync',
  '--disable-background-networking --disable-component-update',
  "'--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'",
].join(' ')

async function query(url, sql) {
  const client = new Client(url)
  await client.connect()
  return (await client.query(sql).finally(() => client.end())).rows
}

// Only the newest set has the recipes' libraries.
if (versionOf('hono')) describe('docs/recipes.md', suite)

function suite() {
  const project = useProject()
  const inProject = (name) => join(project.folder, name)
  const linesOf = (name) => readFileSync(inProject(name), 'utf8').split('\n').length - 1
  const tested = []
  let postgres
  before(async () => (postgres = await startPostgres()))
  after(() => postgres.kill())

  function recipe(title, test) {
    tested.push(title)
    it(`${title} loses nothing`, () => {
      // The recipe's own files go to the project.
      writeFileSync(
        inProject('main.mjs'),
        `process.chdir(import.meta.dirname)\n${recipes.get(title)}`,
      )
      return test()
    }).timeout(120_000)
  }

  /** Stops the recipe under load, and resolves with the number of replies. */
  async function serve({ env, ...options } = {}) {
    const port = await freePort()
    const result = await rehearse({
      url: `http://${host}:${port}/`,
      command: [process.execPath, inProject('main.mjs')],
      env: { HOST: host, PORT: String(port), DATABASE_URL: postgres.url, ...env },
      runs: 1,
      connections: 4,
      fresh: 0,
      ...options,
    })
    expect(result.ok, formatRehearsal(result)).to.equal(true)
    const [{ output, served }] = result.runs
    expect(output).to.match(/\bclean\b/)
    expect(served).to.be.above(0)
    return served
  }

  recipe('Hono', serve)
  recipe('Koa', serve)
  recipe('Apollo Server', () =>
    serve({
      method: 'POST',
      body: '{"query":"{ hello }"}',
      headers: { 'content-type': 'application/json' },
    }),
  )

  recipe('Drizzle and Kysely', async () => {
    await query(postgres.url, 'create table visits (page int)')
    const served = await serve()
    const counts = await query(postgres.url, 'select count(*)::int from visits group by page')
    expect(counts).to.eql([{ count: served }, { count: served }])
  })

  recipe('Piscina', async () => {
    writeFileSync(
      inProject('resize.mjs'),
      `import { appendFileSync } from 'node:fs'
      export default (name) => appendFileSync('resized.log', name + '\\n')`,
    )
    expect(await serve()).to.equal(linesOf('resized.log'))
  })

  recipe('pg-boss', async () => {
    const boss = await new (load('pg-boss'))(postgres.url).start()
    await boss.createQueue('emails')
    await boss.insert(Array.from({ length: 20 }, () => ({ name: 'emails' })))
    await boss.stop()

    // The lock holds the worker's first fetch until the shutdown has begun.
    const locker = new Client(postgres.url)
    await locker.connect()
    const { rows } = await locker.query(
      "select partition_name from pgboss.queue where name = 'emails'",
    )
    await locker.query(`begin; lock pgboss.${rows[0].partition_name} in exclusive mode`)
    const env = { DATABASE_URL: postgres.url }
    const worker = launch(process.execPath, [inProject('main.mjs')], { env })
    const fetching =
      "select from pg_stat_activity where wait_event_type = 'Lock' and query ~ 'SKIP LOCKED'"
    await eventually(async () => (await query(postgres.url, fetching)).length > 0, 60_000)
    worker.kill('SIGTERM')
    await untilPrinted(worker, 'SIGTERM')
    await locker.end()

    expect(await worker.exited, worker.output).to.equal(0)
    const sql = "select id, state from pgboss.job where name = 'emails' and state <> 'created'"
    const [, id] = /Sent (\S+)/.exec(worker.output)
    expect(await query(postgres.url, sql)).to.eql([{ id, state: 'completed' }])
  })

  recipe('Puppeteer', async () => {
    const chromium = findProgram('chromium')
    expect(chromium, 'chromium on the PATH').to.be.a('string')
    const script = `#!/bin/sh\necho $$ > chromium.pid\nexec '${chromium}' ${CHROMIUM_FLAGS} "$@"\n`
    writeFileSync(inProject('chromium'), script, { mode: 0o755 })
    await serve({ connections: 2, env: { CHROME_PATH: inProject('chromium') } })
    const pid = Number(readFileSync(inProject('chromium.pid'), 'utf8'))
    expect(existsSync(`/proc/${pid}`), 'the browser is left').to.equal(false)
  })

  recipe('A file stream', async () => expect(await serve()).to.equal(linesOf('audit.log')))

  it('has no recipe without a test', () => expect([...recipes.keys()]).to.eql(tested))
}
