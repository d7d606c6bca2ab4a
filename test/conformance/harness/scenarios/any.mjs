// What holds for every adapter.
import { expect } from 'chai'
import sinon from 'sinon'
import { adapters, createContainer } from 'winddown'
import { canBeLoaded, countLosses, STOPS, withWinddown } from '../load.mjs'
import { manage } from '../world.mjs'
import { expectClean, expectStatus } from './expectations.mjs'

export function anyScenarios(entry, scenario) {
  scenario('kind', 'is recognised as its kind, and refused as any other', async (world) => {
    const subject = await manage(entry, world)
    const known = Object.keys(adapters).filter((name) => adapters[name].recognises)
    const takers = known.filter((name) => adapters[name].recognises(subject.instance))
    await subject.stop()
    expect(takers).to.eql([entry.adapter])
    for (const name of known.filter((name) => name !== entry.adapter)) {
      expect(() => adapters[name]().attach(subject.instance), name).to.throw(`${entry.adapter}()`)
    }
  })

  scenario('stub', `closes a stub that has nothing but ${entry.stub}()`, async () => {
    const close = sinon.spy((...args) => void args.find((arg) => typeof arg === 'function')?.())
    const container = createContainer({ logger: false }).register('stub', {
      value: { [entry.stub]: close },
      adapter: adapters[entry.adapter](entry.options),
    })
    await container.start()
    await container.dispose()
    sinon.assert.calledOnce(close)
  })

  scenario('idle', 'is not busy when idle, and closes cleanly', async (world) => {
    const subject = await manage(entry, world)
    if (entry.write) await entry.write(subject.instance, 1, world)
    const wasBusy = subject.attachment.busy?.() ?? false
    expectClean(subject, await subject.stop())
    expect(wasBusy, 'busy()').to.equal(false)
  })

  scenario('unstarted', 'closes cleanly before it was started', async (world) => {
    const subject = await manage(entry, world, { start: false })
    expectStatus(entry, 'unstarted', await subject.stop())
  })

  scenario('closed', 'closes cleanly when it was closed already', async (world) => {
    const subject = await manage(entry, world)
    await entry.close(subject.instance, world)
    expectStatus(entry, 'closed', await subject.stop())
  })

  if (!canBeLoaded(entry)) return
  scenario('load', `loses and repeats nothing in ${STOPS} stops under load`, async () => {
    const { work, ...losses } = await countLosses(entry, withWinddown)
    expect(losses).to.eql({ lost: 0, repeated: 0, rejectedYetStored: 0, unclean: 0 })
    expect(work).to.be.at.least(STOPS)
  })
}
