import { ignore } from '../../stack/support/hooks.mjs'
import { load, majorOf, versionOf } from '../harness/libraries.mjs'
import { mariadbTable, postgresTable } from './tables.mjs'

const common = {
  library: 'knex',
  adapter: 'knex',
  stub: 'destroy',
  write: (knex, id, { name }) => knex(name).insert({ id }),
  transact: (knex, { name }, body) =>
    knex.transaction((trx) => body((id) => trx(name).insert({ id }))),
  close: (knex) => knex.destroy(),
}

const on =
  (client) =>
  ({ url }) =>
    load('knex')({ client, connection: url, pool: { min: 0, max: 2 }, log: { warn: ignore } })

/** An old pg never confirms the end of a dead connection, and knex gives it 5 s. */
const slowWhenDown = versionOf('pg').startsWith('8.0.') && {
  statuses: { down: 'forced' },
  leaks: { down: "knex's own 5 s timer", check: "knex's own 5 s timer" },
}

/** Nor does an old mysql2, of one that was cut. */
const slowWhenForced = majorOf('mysql2') === 2 && { leaks: { forced: "knex's own 5 s timer" } }

export default [
  { ...common, ...postgresTable, ...slowWhenDown, name: 'knex on pg', open: on('pg') },
  { ...common, ...mariadbTable, ...slowWhenForced, name: 'knex on mysql2', open: on('mysql2') },
]
