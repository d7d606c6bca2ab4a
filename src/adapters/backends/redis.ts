import { defineAdapter } from '../kit/index.js'
import { ioredis } from './ioredis.js'
import { nodeRedis } from './node-redis.js'

export type RedisClient =
  | { quit(): unknown }
  // Servers and BullMQ's classes have a close() too.
  | { close(): unknown; listen?: never; waitUntilReady?: never }

/** For an ioredis or node-redis client or cluster: lets its commands finish, then closes it. */
export const redis = defineAdapter<RedisClient>({
  name: 'adapters.redis',
  stage: 'cache',
  closesWith: ['quit', 'close'],
  forcesWith: ['destroy', 'disconnect'],
  kinds: [ioredis, nodeRedis],
})
