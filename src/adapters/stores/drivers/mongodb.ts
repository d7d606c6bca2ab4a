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

/** Closing tells the server to drop the client's sessions, which would expire anyway. */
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
      if (!(await succeedsWithin(GOODBYE_MS, closing))) all.forEach(force)
      await closing
    },
    force: () => clients().forEach(force),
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

/** Only sessions show an operation that waits for a server, and only servers show all the others. */
function workIn(client: MongoClient): Work {
  const sessions = [...client.s.activeSessions]
  const cursors = cursorsOf(client)
  const tailing = cursors.filter(isTailing).length
  const sent = serversOf(client).reduce((sum, server) => sum + server.s.operationCount, 0)
  const begun = sessions.filter((one) => typeof one.owner === 'symbol' || one.inTransaction())
  return {
    running: Math.max(begun.length, sent - tailing),
    waiting: CONNECTING_ON_DEMAND.some((option) => client.s.options[option]) ? 1 : 0,
    held: cursors.length - tailing,
  }
}

/** The client's own close makes an open change stream emit an error, which ends the process. */
async function endChangeStreams(client: MongoClient, signal: AbortSignal): Promise<void> {
  // A stream may resume with a new cursor, and its listener may have begun more work.
  const tailing = () => cursorsOf(client).filter(isTailing)
  if (tailing().length === 0) return
  await untilIdle(() => {
    for (const cursor of tailing()) abandon(cursor.close())
    return tailing().length + workIn(client).running > 0
  }, signal)
}

/** The client's own close would wait for a frozen server to abort the open transactions. */
function force(client: MongoClient): void {
  const inUse = serversOf(client).flatMap(({ pool }) => [...pool.checkedOutConnections])
  client.topology?.close()
  // A change stream ends quietly on an error that says "operation was interrupted".
  for (const connection of inUse) connection.onError(forcedError())
  abandon(client.close())
}
