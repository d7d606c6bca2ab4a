import { promisify } from 'node:util'
import { ignore } from '../../stack/support/hooks.mjs'
import { load } from '../harness/libraries.mjs'
import { insert, mariadbTable } from './tables.mjs'

async function transact(connection, world, body) {
  await connection.beginTransaction()
  await body((id) => connection.query(insert(world, id)))
  await connection.commit()
}

const common = { ...mariadbTable, library: 'mysql2', adapter: 'mysql', stub: 'end' }
const withCallbacks = {
  write: (client, id, world) => promisify(client.query).call(client, insert(world, id), []),
  close: (client) => promisify(client.end).call(client),
}

export default [
  {
    ...common,
    name: 'a mysql2 pool with promises',
    open: ({ url }) => load('mysql2/promise').createPool({ uri: url, connectionLimit: 2 }),
    write: (pool, id, { name }) => pool.execute(`insert into ${name} values (?)`, [id]),
    async transact(pool, world, body) {
      const connection = await pool.getConnection()
      await transact(connection, world, body).finally(() => connection.release())
    },
    close: (pool) => pool.end(),
  },
  {
    ...common,
    ...withCallbacks,
    name: 'a mysql2 connection with callbacks',
    open: ({ url }) => load('mysql2').createConnection(url).on('error', ignore),
    transact: (connection, world, body) => transact(connection.promise(), world, body),
  },
]
