import { defineAdapter, has, type Kind } from '../kit/index.js'

export interface PrismaClient {
  $disconnect(): unknown
}

const client: Kind<PrismaClient> = {
  label: 'a Prisma client',
  recognises: (thing) => has(thing, '$disconnect', '$transaction'),
  attach: (client) => ({ dispose: () => client.$disconnect() }),
}

/** For a Prisma client. It has nothing to force: give it a pool of its own, under `pg()`. */
export const prisma = defineAdapter<PrismaClient>({
  name: 'adapters.prisma',
  stage: 'database',
  closesWith: ['$disconnect'],
  kinds: [client],
})
