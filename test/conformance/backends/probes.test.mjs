import { setTimeout as sleep } from 'node:timers/promises'
import { expect } from 'chai'
import { expectPending } from '../../stack/support/hooks.mjs'
import { entriesNamed } from '../harness/entries.mjs'
import { expectClean } from '../harness/scenarios/expectations.mjs'
import { useWorld, watch } from '../harness/world.mjs'
import pg from './pg.entry.mjs'
import prisma from './prisma.entry.mjs'
import redis from './redis.entry.mjs'

const entries = [
  ...entriesNamed(pg),
  ...entriesNamed(prisma, 'a Prisma client'),
  ...entriesNamed(redis, 'a node-redis client'),
]

for (const entry of entries) {
  describe(`${entry.title}, with a check that a frozen server does not answer`, () => {
    const test = useWorld(entry)

    async function probed() {
      const subject = await test.manage({ timeoutMs: 10_000 })
      await entry.write(subject.instance, 1, test.world)
      test.world.link.freeze()
      watch(() => subject.attachment.check({ signal: new AbortController().signal }))
      await sleep(50)
      return subject
    }

    it('is not busy, and closes cleanly', async () => {
      const subject = await probed()
      expect(subject.attachment.busy()).to.equal(false)
      expectClean(subject, await subject.stop())
    })

    it('still waits for a write behind it', async () => {
      const subject = await probed()
      const write = watch(() => entry.write(subject.instance, 2, test.world))
      const stopped = subject.stop()
      await expectPending(stopped, 500)
      test.world.link.thaw()
      expectClean(subject, await stopped)
      expect(await write.settled).to.include({ state: 'resolved' })
    })
  })
}
