import { setTimeout as sleep } from 'node:timers/promises'
import { expect } from 'chai'
import { gate } from '../../stack/support/hooks.mjs'
import { eventually } from '../../stack/support/programs.mjs'
import { range, useWorld } from '../harness/world.mjs'
import { entriesNamed } from '../harness/entries.mjs'
import { majorOf } from '../harness/libraries.mjs'
import entries, { withQueue } from './bullmq.entry.mjs'

for (const entry of entriesNamed(entries, 'a BullMQ Worker')) {
  describe(`${entry.title}, in particular`, () => {
    const test = useWorld(entry)
    const counts = () =>
      withQueue(entry.library, test.world, (queue) => queue.getJobCounts('active', 'completed'))

    async function withJobRunning(options) {
      const { opened, open: release } = gate()
      test.world.work = () => opened
      const subject = await test.manage(options)
      await entry.send([1], test.world)
      await eventually(() => test.world.started.length > 0)
      return { subject, release }
    }

    it('leaves no job active that arrives while a server is still draining', async () => {
      const subject = await test.manage({ options: { pauseAfterMs: 20 } })
      await eventually(() => subject.instance.drained)
      subject.attachment.quiesce()
      // docs/adapters.md: BullMQ 4 can strand a job that arrives at the instant of the pause.
      if (majorOf(entry.library) < 5) await sleep(300)
      for (const id of range(5)) {
        await sleep(id * 10)
        await entry.send([id], test.world)
      }
      await sleep(200)
      expect(await subject.stop()).to.include({ status: 'disposed' })
      const { finished } = test.world
      expect(await counts()).to.eql({ active: 0, completed: finished.length })
      expect(await entry.left(test.world))
        .to.have.lengthOf(5 - finished.length)
        .that.includes(5)
    })

    it('blames a hung job, and not Redis', async () => {
      const { subject } = await withJobRunning({ timeoutMs: 1000 })
      const { status, error } = await subject.stop()
      expect(status).to.equal('forced')
      expect(error.message).to.include('1 job')
    })

    it("stores a job's result across a short outage", async () => {
      const { subject, release } = await withJobRunning({ timeoutMs: 10_000 })
      test.world.link.cut()
      await sleep(50)
      const stopped = subject.stop()
      release()
      await sleep(400)
      await test.world.link.restore()
      expect(await stopped).to.include({ status: 'disposed' })
      expect(await counts()).to.eql({ active: 0, completed: 1 })
    })

    it('lets the work that a job leaves behind finish', async () => {
      let isDone = false
      test.world.work = async () => void setTimeout(() => (isDone = true), 300)
      const subject = await test.manage({ quietMs: 1000 })
      await entry.send([1], test.world)
      await eventually(() => test.world.finished.length > 0)
      await subject.stop()
      expect(isDone).to.equal(true)
    })

    it('fails the container when it stops retrying', async () => {
      const open = (world) => entry.open(world, { retryStrategy: () => null })
      const subject = await test.manage({ open, timeoutMs: 1000 })
      await eventually(() => subject.instance.drained)
      test.world.link.cut()
      expect(await subject.report).to.include({ ok: false, reason: 'subject failed' })
    })
  })
}
