import { abandon, defineAdapter, has, InFlight, type Kind } from '../kit/index.js'
import {
  type Connection,
  forcedError,
  hangUp,
  sever,
  watchDriver,
  workOf,
} from './drivers/connection.js'
import { attachStore } from './store.js'

export interface Sequelize {
  close(): unknown
  // Servers, streams, node-redis, BullMQ, MongoDB's clients and TypeORM have a close() too.
  listen?: never
  pipe?: never
  sendCommand?: never
  waitUntilReady?: never
  startSession?: never
  createQueryRunner?: never
}

/** Version 5 keeps bare connections in a pool's lists. */
type Entry = Connection & { readonly resource?: Connection }

interface Pool {
  readonly _inUseObjects: Entry[]
  readonly _availableObjects: Entry[]
  readonly _pendingAcquires: { reject(error: Error): void }[]
  destroy(connection: Connection): unknown
}

interface Instance {
  readonly options: { readonly dialect: string; readonly storage?: string }
  readonly connectionManager: {
    readonly pool: Pool | { readonly read: Pool; readonly write: Pool }
    /** Set while the first query asks for the server's version, outside the pool. */
    readonly versionPromise: Promise<unknown> | null
    getConnection(): Promise<Connection>
  }
  authenticate(options: object): Promise<void>
  close(): Promise<void>
}

const POOL_FIELDS = ['_inUseObjects', '_availableObjects', '_pendingAcquires']

const resources = (entries: Entry[]) => entries.map((entry) => entry.resource ?? entry)

/** Version 5 may list a free connection as in use too. */
function inUseOf(pool: Pool): Connection[] {
  const free = new Set(resources(pool._availableObjects))
  return resources(pool._inUseObjects).filter((connection) => !free.has(connection))
}

const connectionsOf = (pool: Pool) => resources([...pool._inUseObjects, ...pool._availableObjects])

const instance: Kind<Instance> = {
  label: 'a Sequelize instance',
  recognises: (thing) => has(thing, 'authenticate', 'connectionManager', 'close'),
  needs(thing) {
    const pool = `connectionManager.pool${has(thing, 'connectionManager.pool.write') ? '.write' : ''}`
    return ['connectionManager.getConnection', ...POOL_FIELDS.map((name) => `${pool}.${name}`)]
  },
  attach(sequelize, context) {
    const { connectionManager: manager, options } = sequelize
    if (options.dialect === 'sqlite' && options.storage && options.storage !== ':memory:') {
      context.warn(
        'is Sequelize on an SQLite file, whose transactions the shutdown cannot wait for',
      )
    }
    const pools = () =>
      'write' in manager.pool ? [manager.pool.write, manager.pool.read] : [manager.pool]
    const opened = watchDriver(manager, 'lib')
    const all = () => [...new Set([...opened, ...pools().flatMap(connectionsOf)])]
    const acquiring = new InFlight('query')
    acquiring.countCalls(manager, 'getConnection')
    if (manager.versionPromise) abandon(acquiring.counting(() => manager.versionPromise)())

    /** Sequelize's own close waits for every connection to come back. */
    function close(): Promise<void> {
      for (const pool of pools()) {
        for (const connection of inUseOf(pool)) abandon(pool.destroy(connection))
      }
      return sequelize.close()
    }
    return attachStore(
      {
        work() {
          const inUse = pools().flatMap(inUseOf)
          const queued = pools().flatMap((pool) => pool._pendingAcquires).length
          return [workOf(inUse, Math.max(acquiring.size, queued))]
        },
        ping: () => sequelize.authenticate({ logging: false }),
        close: () => hangUp(all(), close),
        force() {
          const waiters = pools().flatMap((pool) => pool._pendingAcquires.splice(0))
          for (const waiter of waiters) waiter.reject(forcedError())
          all().forEach(sever)
          abandon(close())
        },
      },
      context,
    )
  },
}

/** For a Sequelize instance, with its read replicas. */
export const sequelize = defineAdapter<Sequelize>({
  name: 'adapters.sequelize',
  stage: 'database',
  closesWith: ['close'],
  kinds: [instance],
})
