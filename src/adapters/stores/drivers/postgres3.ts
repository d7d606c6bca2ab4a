import { InFlight, type VersionCheck, wrapMethod } from '../../kit/index.js'

interface Query {
  /** Shared by the queries of one client, apart from those in a transaction. */
  readonly handler: object
  readonly executed: boolean
  resolve(result: unknown): unknown
  reject(error: unknown): unknown
  /** Sends it, on the first call. Called by `then`, and for each batch of a cursor. */
  handle(): unknown
}

export interface Sql3 {
  unsafe(text: string): unknown
  begin(): unknown
  reserve?(): Promise<{ release(): void }>
}

/** The unsettled queries of each client that has an adapter, by its handler. */
const clients = new WeakMap<object, Set<Query>>()
const watchedClasses = new WeakSet<object>()

/**
 * Counts a client's queries, transactions and reservations, which postgres.js 3 does not show.
 * Returns nothing for a version whose queries it cannot follow.
 */
export function countWork(sql: Sql3, isKnown: VersionCheck): (() => number) | undefined {
  // A query is not sent until it is awaited.
  const sample = sql.unsafe('') as Query
  if (!isKnown(sample, ['handler', 'executed', 'handle'])) return undefined
  const queries = clients.get(sample.handler) ?? new Set()
  clients.set(sample.handler, queries)
  watchQueries(Object.getPrototypeOf(sample))

  const leases = new InFlight('transaction')
  leases.countCalls(sql, 'begin')
  if (sql.reserve) {
    wrapMethod(sql, 'reserve', (reserve) =>
      leases.counting(async () => {
        const reserved = await reserve()
        leases.begin()
        wrapMethod(reserved, 'release', (release) => () => (leases.end(), release()))
        return reserved
      }),
    )
  }
  // A transaction's BEGIN is counted twice, but only while it runs.
  return () => queries.size + leases.size
}

/** A client is a function, whose calls cannot be wrapped. So this has to change the query class. */
function watchQueries(prototype: Query): void {
  if (watchedClasses.has(prototype)) return
  watchedClasses.add(prototype)
  const handle = Reflect.get(prototype, 'handle')
  prototype.handle = function (this: Query) {
    const queries = clients.get(this.handler)
    // A cursor replaces both methods for each batch.
    if (queries && (!this.executed || queries.has(this))) {
      queries.add(this)
      for (const name of ['resolve', 'reject'] as const) {
        const settle = this[name].bind(this)
        this[name] = (outcome) => (queries.delete(this), settle(outcome))
      }
    }
    return handle.call(this)
  }
}
