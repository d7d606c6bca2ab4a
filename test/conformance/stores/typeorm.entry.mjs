import { load } from '../harness/libraries.mjs'
import { insert, mariadbTable, postgresTable } from './tables.mjs'

const common = {
  library: 'typeorm',
  adapter: 'typeorm',
  stub: 'destroy',
  start: (source) => source.initialize(),
  write: (source, id, world) => source.query(insert(world, id)),
  transact: (source, world, body) =>
    source.transaction((manager) => body((id) => manager.query(insert(world, id)))),
  close: (source) => source.destroy(),
}

export const open = (options) => new (load('typeorm').DataSource)(options)

export default [
  {
    ...common,
    ...postgresTable,
    name: 'TypeORM on pg',
    open: ({ url }) => open({ type: 'postgres', url, extra: { max: 2 } }),
  },
  {
    ...common,
    ...mariadbTable,
    name: 'TypeORM on mysql2',
    open: ({ url }) => open({ type: 'mysql', url, extra: { connectionLimit: 2 } }),
  },
]
