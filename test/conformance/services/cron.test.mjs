import { join } from 'node:path'
import { expect } from 'chai'
import sinon from 'sinon'
import { adapters } from 'winddown'
import { expectPending, gate } from '../../stack/support/hooks.mjs'
import { eventually } from '../../stack/support/programs.mjs'
import { load, majorOf } from '../harness/libraries.mjs'
import { EVERY_SECOND, schedulers } from './cron.entry.mjs'
import { contain, cutOf } from './support.mjs'

const BACKGROUND_TASK = join(import.meta.dirname, 'fixtures/background-task.cjs')
const manage = (schedule, options) => contain(schedule, adapters.cron(), { quietMs: 0, ...options })

/** A tick that runs until the test opens its gate. */
function heldTicks() {
  const gates = []
  return { gates, tick: () => gates[gates.push(gate()) - 1].opened }
}

describe('cron()', () => {
  for (const [library, { create, start }] of Object.entries(schedulers)) {
    it(`waits for the second of two overlapping ticks of ${library}, and starts no third`, async () => {
      const { gates, tick } = heldTicks()
      const schedule = create(tick)
      const { stop } = await manage(schedule)
      start(schedule)
      await eventually(() => gates.length === 2)
      const stopped = stop()
      gates[0].open()
      await expectPending(stopped, 1200)
      gates[1].open()
      expect((await stopped).ok).to.equal(true)
      expect(gates).to.have.length(2)
    })

    it(`names a tick of ${library} that outlasts the deadline`, async () => {
      const { gates, tick } = heldTicks()
      const schedule = create(tick)
      const { stop } = await manage(schedule, { timeoutMs: 300 })
      start(schedule)
      await eventually(() => gates.length > 0)
      const report = await stop()
      expect(report.ok).to.equal(false)
      expect(cutOf(report)).to.include('1 tick')
    })
  }

  it('says that it came too late for a CronJob that has run', async () => {
    const { warnings, stop } = await manage(schedulers.cron.create(() => {}, { runOnInit: true }))
    await stop()
    expect(warnings.join()).to.include('before its first tick')
  })

  it("waits for a callback that was added later, and calls a CronJob's onComplete once", async () => {
    const { gates, tick } = heldTicks()
    const onComplete = sinon.spy()
    const job = schedulers.cron.create(() => {}, { onComplete, start: true })
    const { stop } = await manage(job)
    job.addCallback(tick)
    job.fireOnTick()
    const stopped = stop()
    await expectPending(stopped)
    for (const { open } of gates) open()
    await stopped
    sinon.assert.calledOnce(onComplete)
  })

  if (majorOf('node-cron') < 4) {
    it('does not call the end of a background task of node-cron 3 clean', async () => {
      const task = load('node-cron').schedule(EVERY_SECOND, BACKGROUND_TASK)
      expect(cutOf(await (await manage(task)).stop())).to.include('stop() kills')
    })
    return
  }

  it('does not wait for a tick of node-cron that is still in its random delay', async () => {
    const task = schedulers['node-cron'].create(() => {}, { maxRandomDelay: 1e9 })
    const { stop } = await manage(task, { timeoutMs: 5000 })
    task.start()
    await new Promise((resolve) => task.once('execution:started', resolve))
    expect((await stop()).ok).to.equal(true)
  })

  it('waits for a background task of node-cron', async () => {
    const task = load('node-cron').createTask(EVERY_SECOND, BACKGROUND_TASK, {
      startTimeout: 30_000,
    })
    const { stop } = await manage(task)
    void task.start()
    await new Promise((resolve) => task.once('execution:started', resolve))
    expect((await stop()).ok).to.equal(true)
    expect(task.lastRun().result).to.equal('done')
  })

  it('fails the container when the process of a background task dies', async () => {
    const task = load('node-cron').createTask(EVERY_SECOND, BACKGROUND_TASK, {
      startTimeout: 30_000,
      logger: { error() {} },
    })
    const { stopped } = await manage(task)
    await task.start()
    task.forkProcess.kill('SIGKILL')
    expect((await stopped).ok).to.equal(false)
  })
})
