import { abandon, succeedsWithin, untilIdle } from '../../kit/index.js'
import type { Store, Work } from '../store.js'
import { forcedError } from './connection.js'

interface Cursor {
  readonly cursorOptions: { readonly tailable?: boolean }
  /** Only a change stream's cursor has this. */
  readonly cacheResumeToken?: unknown
  close(): Promise<void>
}

interface Session {
  /** A symbol if the driver made the session for one operation; nothing if the application did. */
  readonly owner?: symbol | Cursor
  inTransaction(): boolean
}

interface Server {
  readonly s: { readonly operationCount: number }
  readonly pool: { readonly checkedOutConnections: Set<{ onError(error: Error): void }> }
}

export interface MongoClient {
  readonly s: {
    readonly activeSessions: Set<Session>
    readonly options: Record<string | symbol, unknown>
  }
  readonly topology?: { readonly s: { readonly servers: Map<string, Server> }; close(): void }
  db(): { command(command: object): Promise<unknown> }
  close(): Promise<void>
}

/** How long the server gets to drop the client's sessions and cursors. They expire anyway. */
const GOODBYE_MS = 250

export const CLIENT_FIELDS = ['s.activeSessions.size', 's.options']

/** The option that is set, under its new or its old name, while an operation connects the client. */
const CONNECTING_ON_DEMAND = ['__skipPingOnConnect', Symbol.for('@@mdb.skipPingOnConnect')]

/** `close` is the library's own, for whatever owns the clients. */
export function mongoClients(clients: () => MongoClient[], close: () => unknown): Store {
  return {
    work: () => clients().map(workIn),
    async ping() {
      if (clients().length === 0) throw new Error('Not connected to MongoDB.')
      for (const client of clients()) await client.db().command({ ping: 1 })
    },
    async close(signal) {
      const all = clients()
      await Promise.all(all.map((client) => endChangeStreams(client, signal)))
      const closing = close()
      if (!(await succeedsWithin(GOODBYE_MS, closing))) all.forEach(disconnect)
      await closing
    },
    force() {
      for (const client of clients()) {
        disconnect(client)
        abandon(client.close())
      }
    },
  }
}

const serversOf = (client: MongoClient) => [...(client.topology?.s.servers.values() ?? [])]

/** Whether it waits for new documents, and so never ends. */
const isTailing = (cursor: Cursor) =>
  Boolean(cursor.cacheResumeToken ?? cursor.cursorOptions.tailable)

function cursorsOf(client: MongoClient): Cursor[] {
  return [...client.s.activeSessions].flatMap(({ owner }) =>
    typeof owner === 'object' ? owner : [],
  )
}

function commandsOf(client: MongoClient): number {
  return serversOf(client).reduce((sum, server) => sum + server.s.operationCount, 0)
}

function sessionsAtWork(client: MongoClient): number {
  const sessions = [...client.s.activeSessions]
  return sessions.filter((one) => typeof one.owner === 'symbol' || one.inTransaction()).length
}

/** Sessions show the operations that wait for a server. Servers count those that were sent. */
function workIn(client: MongoClient): Work {
  const cursors = cursorsOf(client)
  const tailing = cursors.filter(isTailing).length
  return {
    running: Math.max(sessionsAtWork(client), commandsOf(client) - tailing),
    waiting: CONNECTING_ON_DEMAND.some((option) => client.s.options[option]) ? 1 : 0,
    held: cursors.length - tailing,
  }
}

/** The client's own close makes an open change stream emit an error, which ends the process. */
async function endChangeStreams(client: MongoClient, signal: AbortSignal): Promise<void> {
  const tailing = () => cursorsOf(client).filter(isTailing)
  if (tailing().length === 0) return
  const closed = new Set<Cursor>()
  const limit = performance.now() + GOODBYE_MS
  // A stream may resume with a new cursor, and its listener may have begun more work.
  await untilIdle(() => {
    for (const cursor of tailing().filter((one) => !closed.has(one))) {
      closed.add(cursor)
      abandon(cursor.close())
    }
    // A frozen server answers neither a cursor's read nor the command that ends it.
    const unanswered = performance.now() > limit ? 2 * tailing().length : 0
    return sessionsAtWork(client) > 0 || commandsOf(client) > unanswered
  }, signal)
  if (tailing().length > 0) disconnect(client)
}

/** Without this, the client's close would wait for a frozen server to abort its transactions. */
function disconnect(client: MongoClient): void {
  const inUse = serversOf(client).flatMap(({ pool }) => [...pool.checkedOutConnections])
  client.topology?.close()
  // A change stream ends quietly on an error that says "operation was interrupted".
  for (const connection of inUse) connection.onError(forcedError())
}
