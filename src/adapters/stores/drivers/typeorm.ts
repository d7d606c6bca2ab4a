import type { AttachContext } from '../../../lifecycle/adapter.js'
import { noop } from '../../../lifecycle/async.js'
import { POOL_FIELDS } from '../../backends/pg-pool.js'
import { has, InFlight, versionCheck, wrapMethod } from '../../kit/index.js'
import type { Store } from '../store.js'
import type { Connection } from './connection.js'
import * as mongodb from './mongodb.js'
import * as mysql2 from './mysql2.js'
import * as pg from './pg.js'

interface Runner {
  readonly isTransactionActive: boolean
  readonly isReleased: boolean
  readonly databaseConnection: Connection
  query(): unknown
  startTransaction(): unknown
}

/** Its pools exist only while the data source is initialized. */
interface Driver {
  createQueryRunner(): Runner
  /** PostgreSQL and CockroachDB */
  readonly master?: pg.PgPool
  readonly slaves: pg.PgPool[]
  readonly connectedQueryRunners: Runner[]
  /** MySQL and MariaDB */
  readonly pool?: mysql2.MysqlPool
  readonly poolCluster?: mysql2.MysqlCluster
  /** MongoDB */
  readonly queryRunner?: { readonly databaseConnection: mongodb.MongoClient }
}

export interface Instance {
  readonly options: { readonly type: string }
  readonly driver: Driver
  readonly isInitialized: boolean
  /** Older versions do not have it. */
  readonly isInitializing?: boolean
  initialize(): unknown
  query(sql: string): Promise<unknown>
  destroy(): Promise<void>
}

type DriverStore = Omit<Store, 'ping'> & Partial<Store>

/** Reads the driver's pools where it can: that costs a query nothing, and misses no earlier one. */
export function storeOf(
  source: Instance,
  close: () => unknown,
  context: AttachContext,
): DriverStore {
  const { driver } = source
  const isKnown = versionCheck(context, 'a TypeORM DataSource with a driver')
  function known<T>(pools: (T | undefined)[], fields: string[]): T[] {
    const present = pools.filter((pool) => pool !== undefined)
    return present.every((pool) => isKnown(pool, fields)) ? present : []
  }

  switch (source.options.type) {
    case 'postgres':
    case 'cockroachdb': {
      const pools = () => known([driver.master, ...driver.slaves], POOL_FIELDS)
      const inTransaction = () =>
        driver.connectedQueryRunners.filter(isInTransaction).map((one) => one.databaseConnection)
      if (!has(driver, 'slaves', 'connectedQueryRunners')) break
      return pg.pgPools({ pools, inTransaction, close }, context)
    }
    case 'mysql':
    case 'mariadb': {
      const pools = () => (driver.poolCluster ? mysql2.poolsOf(driver.poolCluster) : [driver.pool])
      return mysql2.mysqlPools(() => known(pools(), mysql2.POOL_FIELDS), close)
    }
    case 'mongodb': {
      const clients = () => known([driver.queryRunner?.databaseConnection], mongodb.CLIENT_FIELDS)
      return mongodb.mongoClients(clients, close)
    }
  }
  return countRunners(driver, close)
}

const isInTransaction = (runner: Runner) => runner.isTransactionActive && !runner.isReleased

/** For any other driver: every query and transaction goes through a query runner. */
function countRunners(driver: Driver, close: () => unknown): DriverStore {
  const queries = new InFlight('query')
  // SQLite has one runner for everything.
  const watched = new WeakSet<Runner>()
  let transactions: Runner[] = []
  wrapMethod(driver, 'createQueryRunner', (create) => (...args) => {
    const runner: Runner = create(...args)
    if (watched.has(runner)) return runner
    watched.add(runner)
    queries.countCalls(runner, 'query')
    wrapMethod(runner, 'startTransaction', (start) => async (...options) => {
      await queries.counting(start)(...options)
      transactions = [
        ...transactions.filter((one) => one !== runner && isInTransaction(one)),
        runner,
      ]
    })
    return runner
  })
  const running = () => queries.size + transactions.filter(isInTransaction).length
  return { work: () => [{ running: running(), waiting: 0, held: 0 }], close, force: noop }
}
