import { load } from '../harness/libraries.mjs'
import { insert, mariadbTable, postgresTable } from './tables.mjs'

const common = {
  library: 'sequelize',
  adapter: 'sequelize',
  stub: 'close',
  leaks: { forced: 'For up to 100 ms, the timer with which its close polls the pool.' },
  open: ({ url }) => new (load('sequelize'))(url, { logging: false, pool: { max: 2 } }),
  write: (sequelize, id, world) => sequelize.query(insert(world, id)),
  transact: (sequelize, world, body) =>
    sequelize.transaction((transaction) =>
      body((id) => sequelize.query(insert(world, id), { transaction })),
    ),
  close: (sequelize) => sequelize.close(),
}

export default [
  { ...common, ...postgresTable, name: 'Sequelize on pg' },
  { ...common, ...mariadbTable, name: 'Sequelize on mysql2' },
]
