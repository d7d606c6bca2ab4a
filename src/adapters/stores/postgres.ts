import { abandon, defineAdapter, has, type Kind, versionCheck } from '../kit/index.js'
import { countWork, type Sql3 } from './drivers/postgres3.js'
import { attachStore } from './store.js'

export interface PostgresSql {
  end(...args: never[]): unknown
  // Streams, ioredis, pg and mysql2 have an end() too.
  write?: never
  quit?: never
  query?: never
  getConnection?: never
}

/** With no work left, this only limits the wait for a frozen server to hang up. */
const GOODBYE_SECONDS = 1

interface Sql {
  unsafe(text: string): PromiseLike<unknown>
  end(options?: { timeout: number }): Promise<void>
}

interface Sql4 extends Sql {
  readonly stats: { connections: number; idle: number; waiting: number }
  reserve(): Promise<Pick<Sql, 'unsafe'> & { release(): void }>
}

const isSql = (thing: object) => typeof thing === 'function' && has(thing, 'begin', 'unsafe', 'end')

// Only the first call of end() counts, so dispose must not call it while there is work to force.
const force = (sql: Sql) => () => abandon(sql.end({ timeout: 0 }))

const version4: Kind<Sql4> = {
  label: 'a postgres.js client',
  recognises: (thing) => isSql(thing) && has(thing, 'stats'),
  needs: ['stats.connections', 'stats.idle', 'stats.waiting'],
  attach: (sql, context) =>
    attachStore(
      {
        work() {
          const { connections, idle, waiting } = sql.stats
          return [{ running: connections - idle, waiting, held: 0 }]
        },
        // On a connection of its own: `stats` counts all the queries on one connection as one.
        async ping() {
          const reserved = await sql.reserve()
          await Promise.resolve(reserved.unsafe('select 1')).finally(() => reserved.release())
        },
        close: () => sql.end({ timeout: GOODBYE_SECONDS }),
        force: force(sql),
      },
      context,
    ),
}

const version3: Kind<Sql & Sql3> = {
  label: 'a postgres.js 3 client',
  recognises: isSql,
  attach(sql, context) {
    const running = countWork(sql, versionCheck(context, 'a postgres.js client'))
    if (!running) return { dispose: () => sql.end() }
    return attachStore(
      {
        work: () => [{ running: running(), waiting: 0, held: 0 }],
        ping: () => sql.unsafe('select 1'),
        // No timeout, as end() also waits for COPY streams and for queries from before attach.
        close: () => sql.end(),
        force: force(sql),
      },
      context,
    )
  },
}

/** For the `sql` function of postgres.js. The `pg` package has an adapter of its own. */
export const postgres = defineAdapter<PostgresSql>({
  name: 'adapters.postgres',
  stage: 'database',
  closesWith: ['end'],
  kinds: [version4, version3],
})
