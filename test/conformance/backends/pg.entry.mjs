import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { Client } from 'pg'
import { ignore } from '../../stack/support/hooks.mjs'
import { runToEnd } from '../../stack/support/programs.mjs'
import { startPostgres } from '../../stack/support/servers.mjs'
import { librariesFolder, load } from '../harness/libraries.mjs'

async function ask({ server }, sql) {
  const client = new Client(server.url)
  await client.connect()
  const { rows } = await client.query(sql).finally(() => client.end())
  return rows
}

export const postgresTable = {
  server: startPostgres,
  prepare: (world) => ask(world, `create table ${world.name} (id int)`),
  stored: async (world) => (await ask(world, `select id from ${world.name}`)).map(({ id }) => id),
}

let built

async function buildLibpq() {
  if (existsSync(join(librariesFolder, 'node_modules/libpq/build/Release/addon.node'))) return
  await runToEnd('npm', ['rebuild', 'libpq', '--ignore-scripts=false'], { cwd: librariesFolder })
}

const common = {
  ...postgresTable,
  library: 'pg',
  adapter: 'pg',
  stub: 'end',
  write: (pg, id, { name }) => pg.query(`insert into ${name} values ($1)`, [id]),
  close: (pg) => pg.end(),
}

export default [
  {
    ...common,
    name: 'a pg Pool',
    open: ({ url }) => new (load('pg').Pool)({ connectionString: url, max: 2 }),
  },
  {
    ...common,
    name: 'a pg Client',
    open: ({ url }) => new (load('pg').Client)(url).on('error', ignore),
    start: (client) => client.connect(),
  },
  {
    ...common,
    name: 'a pg-native Client',
    library: 'pg-native',
    prepare: (world) => (built ??= buildLibpq()).then(() => postgresTable.prepare(world)),
    open: ({ url }) => new (load('pg').native.Client)(url).on('error', ignore),
    start: (client) => client.connect(),
  },
]
