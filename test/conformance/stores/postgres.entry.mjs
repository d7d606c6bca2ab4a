import { load, majorOf } from '../harness/libraries.mjs'
import { insert, postgresTable } from './tables.mjs'

const OPEN_SOCKETS = 'Version 3 hides its sockets, and waits for the server to hang up.'

export default ['postgres', 'postgres-3'].map((library) => ({
  ...postgresTable,
  name: 'postgres.js',
  library,
  adapter: 'postgres',
  stub: 'end',
  leaks: majorOf(library) === 3 && { frozen: OPEN_SOCKETS, frozenBusy: OPEN_SOCKETS },
  open({ url }) {
    // Version 4 is an ES module.
    const module = load(library)
    return (module.default ?? module)(url, { max: 2 })
  },
  write: (sql, id, { name }) => sql`insert into ${sql(name)} values (${id})`,
  transact: (sql, world, body) =>
    sql.begin((inner) => body((id) => inner.unsafe(insert(world, id)))),
  close: (sql) => sql.end(),
}))
