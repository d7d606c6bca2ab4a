import { defineAdapter } from '../kit/index.js'
import { client } from './pg-client.js'
import { pool } from './pg-pool.js'

export interface PgPool {
  end(): unknown
  // Streams and ioredis clients have an end() too.
  write?: never
  quit?: never
}

/** For a pg `Pool` or `Client`: lets its queries and transactions finish, then ends it. */
export const pg = defineAdapter<PgPool>({
  name: 'adapters.pg',
  stage: 'database',
  closesWith: ['end'],
  kinds: [pool, client],
})
