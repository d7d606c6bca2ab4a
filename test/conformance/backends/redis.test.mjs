import { setTimeout as sleep } from 'node:timers/promises'
import { expect } from 'chai'
import { adapters, createContainer } from 'winddown'
import { ignore } from '../../stack/support/hooks.mjs'
import { eventually } from '../../stack/support/programs.mjs'
import { entriesNamed } from '../harness/entries.mjs'
import { load } from '../harness/libraries.mjs'
import { range, sorted, useWorld } from '../harness/world.mjs'
import entries from './redis.entry.mjs'

const IDS = range(5)

for (const entry of entriesNamed(entries, 'an ioredis client', 'a node-redis client')) {
  describe(`${entry.title}, in particular`, () => {
    const test = useWorld(entry)
    const isIoredis = entry.library === 'ioredis'
    const isReady = (client) => (isIoredis ? client.status === 'ready' : client.isReady)
    const check = ({ attachment }) => attachment.check({ signal: AbortSignal.timeout(2000) })

    it('runs queued commands when Redis is back after 300 ms', async () => {
      const { instance, stop } = await test.manage()
      test.world.link.cut()
      await eventually(() => !isReady(instance))
      const writes = Promise.all(IDS.map((id) => entry.write(instance, id, test.world)))
      const stopped = stop()
      await sleep(300)
      await test.world.link.restore()
      await writes
      expect(await stopped).to.include({ status: 'disposed' })
      expect(sorted(await entry.stored(test.world))).to.eql(IDS)
    })

    it('is healthy and not busy in a blocking read, which a force ends', async () => {
      const subject = await test.manage({ timeoutMs: 1000 })
      const read = subject.instance[isIoredis ? 'blpop' : 'blPop']('empty', 0).catch(() => 'ended')
      await sleep(20)
      expect([subject.attachment.busy(), await check(subject)]).to.eql([false, true])
      expect(await subject.stop()).to.include({ status: 'forced' })
      expect(await read).to.equal('ended')
    })

    it('waits for a transaction, and leaves pipelines and duplicates working', async () => {
      const subject = await test.manage()
      const copy = subject.instance.duplicate()
      await copy.connect()
      await entry.write(copy, 1, test.world)
      await entry.close(copy)
      const replies = entry.write(subject.instance.multi(), 2, test.world).exec()
      expect(subject.attachment.busy()).to.equal(true)
      await Promise.all([subject.stop(), replies])
      expect(sorted(await entry.stored(test.world))).to.eql([1, 2])
    })

    it('is not held by a loop that never rests', async () => {
      const { instance, stop } = await test.manage({ timeoutMs: 5000 })
      const loop = async () => {
        for (;;) await instance.get('empty')
      }
      for (const _ of IDS) loop().catch(ignore)
      expect(await stop()).to.include({ status: 'disposed' })
    })

    it('fails the container when it stops retrying, but not when it is closed', async () => {
      const open = ({ url }) =>
        (isIoredis
          ? new (load('ioredis'))(url, { lazyConnect: true, retryStrategy: () => null })
          : load(entry.library).createClient({ url, socket: { reconnectStrategy: false } })
        ).on('error', ignore)
      const [closed, lost] = [await test.manage({ open }), await test.manage({ open })]
      await entry.close(closed.instance)
      test.world.link.cut()
      expect(await lost.report).to.include({ ok: false, reason: 'subject failed' })
      expect(closed.container.state).to.equal('running')
      await closed.stop()
    })
  })
}

for (const entry of entriesNamed(entries)) {
  describe(`${entry.title}, handed over at the signal`, () => {
    const test = useWorld(entry)

    it('runs the commands that were just issued', async () => {
      const value = entry.open(test.world)
      await value.connect()
      const writes = Promise.all(IDS.map((id) => entry.write(value, id, test.world)))
      const container = createContainer({ quietMs: 0, logger: false })
      await Promise.all([
        container.register('redis', { value, adapter: adapters.redis() }).dispose(),
        writes,
      ])
      expect(sorted(await entry.stored(test.world))).to.eql(IDS)
    })
  })
}
