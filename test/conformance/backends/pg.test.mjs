import { expect } from 'chai'
import { eventually } from '../../stack/support/programs.mjs'
import { entriesNamed } from '../harness/entries.mjs'
import { useWorld } from '../harness/world.mjs'
import entries from './pg.entry.mjs'

for (const entry of entriesNamed(entries, 'a pg Pool')) {
  describe(`${entry.title}, in particular`, () => {
    const test = useWorld(entry)

    it('warns of an idle connection that was dropped, and goes on', async () => {
      const subject = await test.manage()
      await subject.instance.query('select 1')
      test.world.link.cut()
      await eventually(() => subject.warnings.length > 0)
      await test.world.link.restore()
      await subject.instance.query('select 1')
      expect(await subject.stop()).to.include({ status: 'disposed' })
      expect(subject.warnings).to.eql(['lost an idle connection'])
    })

    it("does not let its idle clients' timers hold the wait for quiet", async () => {
      const subject = await test.manage()
      await subject.instance.query('select 1')
      subject.attachment.busy()
      expect(subject.instance._idle.map(({ timeoutId }) => timeoutId.hasRef())).to.eql([false])
      await subject.stop()
    })

    it('is not busy while a client only listens', async () => {
      const subject = await test.manage()
      const client = await subject.instance.connect()
      await client.query('listen news')
      expect(subject.attachment.busy()).to.equal(false)
      client.release()
      await subject.stop()
    })
  })
}

for (const entry of entriesNamed(entries, 'a pg Client', 'a pg-native Client')) {
  describe(`${entry.title}, in particular`, () => {
    const test = useWorld(entry)

    it('fails the container when its connection is lost', async () => {
      const subject = await test.manage()
      await subject.instance.query('select 1')
      test.world.link.cut()
      expect(await subject.report).to.include({ ok: false, reason: 'subject failed' })
    })
  })
}
