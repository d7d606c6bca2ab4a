import { Redis } from 'ioredis'
import { ignore } from '../../stack/support/hooks.mjs'
import { startRedis, startRedisCluster, startRedisSentinel } from '../../stack/support/servers.mjs'
import { load } from '../harness/libraries.mjs'

const common = {
  adapter: 'redis',
  stub: 'quit',
  server: startRedis,
  async stored({ server, name }) {
    const admin = server.isCluster ? new Redis.Cluster([server.url]) : new Redis(server.url)
    return admin.lrange(name, 0, -1).finally(() => admin.quit())
  },
}

const clustered = { server: startRedisCluster, direct: true }

const ioredis = {
  ...common,
  library: 'ioredis',
  start: (client) => client.connect(),
  write: (client, id, { name }) => client.rpush(name, id),
  close: (client) => client.quit(),
}

const nodeRedis = (library, name, create, fields) => ({
  ...common,
  library,
  name,
  open: (world) => create(load(library), world).on('error', ignore),
  start: (client) => client.connect(),
  write: (client, id, { name }) => client.rPush(name, String(id)),
  close: (client) => (client.close ? client.close() : client.quit()),
  ...fields,
})

export default [
  {
    ...ioredis,
    name: 'an ioredis client',
    open: ({ url }) => new (load('ioredis'))(url, { lazyConnect: true }).on('error', ignore),
  },
  {
    ...ioredis,
    ...clustered,
    name: 'an ioredis Cluster',
    open: ({ url }) =>
      new (load('ioredis').Cluster)([url], { lazyConnect: true }).on('error', ignore),
  },
  ...['redis', 'redis-4'].flatMap((library) => [
    nodeRedis(library, 'a node-redis client', (redis, { url }) => redis.createClient({ url })),
    nodeRedis(
      library,
      'a node-redis cluster',
      (redis, { url }) => redis.createCluster({ rootNodes: [{ url }] }),
      clustered,
    ),
  ]),
  nodeRedis(
    'redis',
    'a node-redis pool',
    (redis, { url }) => redis.createClient({ url }).createPool({ maximum: 2, cleanupDelay: 1 }),
    // It does not tell a client that is connecting from one that has a command.
    { statuses: { unreached: ['disposed', 'forced'] } },
  ),
  nodeRedis(
    'redis',
    'a node-redis sentinel',
    (redis, { server }) =>
      redis.createSentinel({ name: 'main', sentinelRootNodes: [server.sentinel] }),
    { server: startRedisSentinel, direct: true },
  ),
]
