import type { Adapter } from '../../lifecycle/adapter.js'
import { requireMethod } from '../methods.js'

export interface PrismaClient {
  $disconnect(): unknown
}

/** For a Prisma client. It has nothing to force: give it a pool of its own, under `pg()`. */
export function prisma(): Adapter<PrismaClient> {
  return {
    stage: 'database',
    attach(client, context) {
      requireMethod('prisma', client, ['$disconnect'], context)
      return { dispose: () => client.$disconnect() }
    },
  }
}
