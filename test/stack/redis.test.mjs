import { expect } from 'chai'
import { Cluster, Redis } from 'ioredis'
import { createClient, createClientPool, createCluster } from 'redis'
import { adapters } from 'winddown'
import { attach, expectPending, ignore, leavingNothing, rejection } from './support/hooks.mjs'
import { eventually } from './support/programs.mjs'
import { freePort, host, startRedis, startRedisCluster } from './support/servers.mjs'

const ioredis = {
  isClosed: (client) => client.status === 'end',
  isReady: (client) => client.status === 'ready',
  close: (client) => client.quit(),
  block: (client, seconds) => client.blpop('empty', seconds),
}
const nodeRedis = {
  isClosed: (client) => !client.isOpen,
  isReady: (client) => client.isReady,
  close: (client) => client.close(),
  block: (client, seconds) => client.blPop('empty', seconds),
}

const kinds = {
  ioredis: { ...ioredis, create: ({ url }) => new Redis(url, { lazyConnect: true }) },
  'ioredis Cluster': {
    ...ioredis,
    clustered: true,
    create: ({ url }) => new Cluster([url], { lazyConnect: true }),
  },
  'node-redis': { ...nodeRedis, create: ({ url }) => createClient({ url }) },
  'node-redis pool': { ...nodeRedis, create: ({ url }) => createClientPool({ url }) },
  'node-redis cluster': {
    ...nodeRedis,
    clustered: true,
    create: ({ url }) => createCluster({ rootNodes: [{ url }] }),
  },
}

const manage = (client) => attach(adapters.redis(), client)

async function connect(kind, server) {
  const client = kind.create(server).on('error', ignore)
  await client.connect()
  await client.get('empty')
  return client
}

describe('adapters.redis()', () => {
  let single, cluster
  before(async () => ([single, cluster] = [await startRedis(), await startRedisCluster()]))
  afterEach(() => Promise.all([single.thaw(), cluster.thaw()]))
  after(() => Promise.all([single.kill(), cluster.kill()]))

  for (const [name, kind] of Object.entries(kinds)) {
    describe(name, () => {
      const server = () => (kind.clustered ? cluster : single)

      it(
        'waits for a command in flight',
        leavingNothing(async () => {
          const client = await connect(kind, server())
          let reply = 'none yet'
          void kind.block(client, 0.2).then((value) => (reply = value))
          await manage(client).dispose()
          await new Promise(setImmediate)
          expect(reply).to.equal(null)
          await eventually(() => kind.isClosed(client))
        }),
      )

      it(
        'is clean when it never connected, and does not connect',
        leavingNothing(async () => {
          const client = kind.create(server())
          server().freeze()
          await manage(client).dispose()
          expect(kind.isClosed(client)).to.equal(true)
        }),
      )

      it(
        'is clean when it has just been closed, and again later',
        leavingNothing(async () => {
          const client = await connect(kind, server())
          await kind.close(client)
          await manage(client).dispose()
          await eventually(() => kind.isClosed(client))
          await manage(client).dispose()
          await manage(client).force()
        }),
      )

      it(
        'forces a blocking command',
        leavingNothing(async () => {
          const client = await connect(kind, server())
          const failure = rejection(kind.block(client, 0))
          const hooks = manage(client)
          await expectPending(hooks.dispose())
          await hooks.force()
          expect(await failure).to.be.an('error')
        }),
      )

      it('forces a command that a frozen server never answers', async () => {
        const client = await connect(kind, server())
        await server().freeze()
        const failure = rejection(client.get('empty'))
        const hooks = manage(client)
        await expectPending(hooks.dispose())
        await hooks.force()
        expect(await failure).to.be.an('error')
        await eventually(() => kind.isClosed(client))
      })
    })
  }

  for (const name of ['ioredis', 'ioredis Cluster', 'node-redis']) {
    describe(`${name}, with its server down`, () => {
      const kind = kinds[name]

      async function connectAndLose() {
        const server = await (kind.clustered ? startRedisCluster() : startRedis())
        const client = await connect(kind, server)
        // A Cluster only notices the loss of nodes to which it has connected.
        await Promise.all(client.nodes?.().map((node) => node.ping()) ?? [])
        await server.kill()
        await eventually(() => !kind.isReady(client))
        return client
      }

      it('is clean with nothing queued', async () => {
        const client = await connectAndLose()
        await manage(client).dispose()
        await eventually(() => kind.isClosed(client))
      })

      it('waits with a command queued, until it is forced', async () => {
        const client = await connectAndLose()
        const failure = rejection(client.set('key', 'value'))
        const hooks = manage(client)
        await expectPending(hooks.dispose())
        await hooks.force()
        expect(await failure).to.be.an('error')
        await eventually(() => kind.isClosed(client))
      })
    })
  }

  describe('commands that ioredis has yet to send', () => {
    for (const { when, create } of [
      { when: 'it is still connecting', create: () => new Redis(single.url) },
      { when: 'a cluster is still connecting', create: () => new Cluster([cluster.url]) },
      {
        when: 'they wait in an automatic pipeline',
        create: async () => {
          const client = new Redis(single.url, { enableAutoPipelining: true })
          await client.ping()
          return client
        },
      },
    ]) {
      it(
        `run when ${when}`,
        leavingNothing(async () => {
          const client = await create()
          const reply = client.set('key', 'value')
          await manage(client).dispose()
          expect(await reply).to.equal('OK')
        }),
      )
    }

    it('run if the server comes back, also one that the lost connection had taken', async () => {
      const first = await startRedis()
      const client = await connect(kinds.ioredis, first)
      first.freeze()
      const reply = client.set('key', 'value')
      await first.kill()
      await eventually(() => client.status !== 'ready')
      const hooks = manage(client)
      const disposed = hooks.dispose()
      expect(hooks.pending()).to.equal('1 command')
      const second = await startRedis({ port: first.port })
      await disposed
      expect(await reply).to.equal('OK')
      expect(hooks.pending()).to.equal(undefined)
      await second.kill()
    })

    it('fail the close when the client gives up on them', async () => {
      const client = new Redis(await freePort(), host, { maxRetriesPerRequest: 1 })
      client.on('error', ignore).set('key', 'value').catch(ignore)
      const hooks = manage(client)
      expect((await rejection(hooks.dispose())).message).to.include('1 command failed')
      await hooks.force()
    })
  })

  it(
    'closes an ioredis client that has no offline queue and never reached its server',
    leavingNothing(async () => {
      const client = new Redis(await freePort(), host, { enableOfflineQueue: false })
      client.on('error', ignore)
      await eventually(() => client.status === 'reconnecting')
      await manage(client).dispose()
      expect(client.status).to.equal('end')
    }),
  )

  it(
    'closes an ioredis subscriber',
    leavingNothing(async () => {
      const client = new Redis(single.url)
      await client.subscribe('news')
      await manage(client).dispose()
      await eventually(() => client.status === 'end')
    }),
  )

  for (const { name, create } of [
    { name: 'client', create: () => new Redis(single.url) },
    { name: 'Cluster', create: () => new Cluster([cluster.url]) },
  ]) {
    it(
      `closes an ioredis ${name} at any moment of its handshake`,
      leavingNothing(async () => {
        for (let turns = 0; turns < 30; turns++) {
          const client = create().on('error', ignore)
          for (let turn = 0; turn < turns; turn++) await new Promise(setImmediate)
          await manage(client).dispose()
          await eventually(() => client.status === 'end', 3000)
        }
      }),
    )
  }
})
