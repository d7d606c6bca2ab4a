import { sleep } from '../../lifecycle/clock.js'
import {
  defineAdapter,
  has,
  InFlight,
  type Kind,
  type Method,
  sparingProbes,
  wrapMethod,
} from '../kit/index.js'

export interface PrismaClient {
  $disconnect(): unknown
}

interface Client extends PrismaClient {
  /** Shared with the clients that `$extends` makes. */
  readonly _engine: { request: unknown; requestBatch: unknown }
  readonly _originalClient: { _transactionWithCallback: unknown }
  readonly _activeProvider?: string
  $queryRawUnsafe(sql: string): unknown
  $runCommandRaw(command: object): unknown
}

/** A query reaches the engine a turn after it was issued. */
const BATCHING_MS = 1

const client: Kind<Client> = {
  label: 'a Prisma client',
  recognises: (thing) => has(thing, '$disconnect', '$transaction', '_clientVersion'),
  needs: ['_engine.request', '_engine.requestBatch', '_originalClient._transactionWithCallback'],
  attach(prisma) {
    const requests = new InFlight('request')
    const transactions = new InFlight('transaction')
    requests.countCalls(prisma._engine, 'request', 'requestBatch')
    // Not bound to one client: an extended client inherits this, and passes its extensions on.
    const base = prisma._originalClient
    const inherited = base._transactionWithCallback as Method
    wrapMethod(base, '_transactionWithCallback', () => transactions.counting(inherited))
    const running = () => requests.size + transactions.size
    return sparingProbes(
      { running },
      {
        async dispose({ signal }) {
          // $disconnect() waits for no transaction, and a query that it overtakes connects again.
          await sleep(BATCHING_MS)
          await Promise.all([requests.caughtUp(signal), transactions.caughtUp(signal)])
          await prisma.$disconnect()
        },
        force: () => prisma.$disconnect(),
        check: () =>
          prisma._activeProvider === 'mongodb'
            ? prisma.$runCommandRaw({ ping: 1 })
            : prisma.$queryRawUnsafe('select 1'),
        pending: () => transactions.pending() ?? requests.pending(),
      },
    )
  },
}

/** For a Prisma client. It cannot cut a connection, so give it a pool of its own, under `pg()`. */
export const prisma = defineAdapter<PrismaClient>({
  name: 'adapters.prisma',
  stage: 'database',
  closesWith: ['$disconnect'],
  kinds: [client],
})
