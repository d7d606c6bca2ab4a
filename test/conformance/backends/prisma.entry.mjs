import { mkdirSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { runToEnd } from '../../stack/support/programs.mjs'
import { librariesFolder, load, majorOf } from '../harness/libraries.mjs'
import { postgresTable } from './pg.entry.mjs'

const SCHEMA = `generator client {
  provider   = "prisma-client-js"
  engineType = "client"
  output     = "client"
}
datasource db {
  provider = "postgresql"
  URL
}
model Unused {
  id Int @id
}
`

async function generate() {
  const folder = join(librariesFolder, 'node_modules/.generated')
  mkdirSync(folder, { recursive: true })
  // Version 6 demands a URL that it does not use, and version 7 refuses one.
  const url = majorOf('prisma') < 7 ? 'url = env("UNUSED")' : ''
  writeFileSync(join(folder, 'schema.prisma'), SCHEMA.replace('URL', url))
  // With these set, it downloads no engine and reports nothing to its makers.
  const env = {
    PRISMA_SCHEMA_ENGINE_BINARY: process.execPath,
    PRISMA_QUERY_ENGINE_LIBRARY: process.execPath,
    CHECKPOINT_DISABLE: '1',
  }
  const cli = join(librariesFolder, 'node_modules/prisma/build/index.js')
  await runToEnd(process.execPath, [cli, 'generate', '--no-hints'], { cwd: folder, env })
  return createRequire(import.meta.url)(join(folder, 'client')).PrismaClient
}

let generated

const common = {
  ...postgresTable,
  library: 'prisma',
  adapter: 'prisma',
  stub: '$disconnect',
  async prepare(world) {
    world.PrismaClient = await (generated ??= generate())
    await postgresTable.prepare(world)
  },
  open({ PrismaClient, url }) {
    const { PrismaPg } = load('@prisma/adapter-pg')
    return new PrismaClient({ adapter: new PrismaPg({ connectionString: url, max: 2 }) })
  },
  close: (prisma) => prisma.$disconnect(),
  // Its force is one more $disconnect(), which cannot cut a connection.
  statuses: { frozenBusy: ['forced', 'timed-out'] },
  leaks: {
    frozen: 'Its own pool cannot be forced.',
    frozenBusy: 'Its own pool cannot be forced.',
  },
}

const insert = (prisma, id, { name }) =>
  prisma.$executeRawUnsafe(`insert into ${name} values (${id})`)

export default [
  { ...common, name: 'a Prisma client', write: insert },
  {
    ...common,
    name: 'an extended Prisma client, in transactions',
    open: (world) => common.open(world).$extends({}),
    write: (prisma, id, world) => prisma.$transaction((tx) => insert(tx, id, world)),
  },
]
