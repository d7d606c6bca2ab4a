import { expect } from 'chai'
import fc from 'fast-check'
import sinon from 'sinon'
import { createContainer } from 'winddown'
import { hang, sleep } from '../support/parts.mjs'

const TIMEOUT_MS = 1000
const RESERVE_AT = 900
const STAGES = ['server', 'worker', 'service', 'queue', 'cache', 'database', 'telemetry']

const behaviour = (faults) =>
  fc.oneof(
    { weight: 20, arbitrary: fc.oneof(fc.constant('return'), fc.nat(60)) },
    { weight: faults, arbitrary: fc.constantFrom('throw', 'reject', 'hang', 950, 1500) },
  )

const component = fc.record({
  picks: fc.array(fc.nat(), { maxLength: 3 }),
  injects: fc.boolean(),
  stage: fc.option(fc.constantFrom(...STAGES), { nil: undefined, freq: 2 }),
  lazy: fc.boolean(),
  create: behaviour(1),
  start: fc.option(behaviour(1), { nil: undefined, freq: 2 }),
  dispose: fc.option(behaviour(6), { nil: undefined, freq: 4 }),
  force: fc.option(behaviour(10), { nil: undefined, freq: 2 }),
  position: fc.nat(),
})

function act(how) {
  if (how === 'return') return undefined
  if (how === 'throw') throw new Error('thrown')
  if (how === 'reject') return Promise.reject(new Error('rejected'))
  return how === 'hang' ? hang() : sleep(how)
}

/** Runs one life on a fake clock, and records what happened to each component, and when. */
async function live(specs, disposeAt) {
  const clock = sinon.useFakeTimers()
  let step = 0
  const stamp = () => ({ step: step++, at: clock.now })
  const records = specs.map((spec, i) => ({
    ...spec,
    name: `c${i}`,
    needs: i === 0 ? [] : spec.picks.map((pick) => pick % i),
    begun: [],
    closes: [],
  }))
  const container = createContainer({ timeoutMs: TIMEOUT_MS })
  for (const record of records.toSorted((a, b) => a.position - b.position)) {
    const observe = (how, onEnd, onFailure) => {
      try {
        const result = act(how)
        return result ? result.then(onEnd, onFailure) : onEnd()
      } catch (error) {
        return onFailure(error)
      }
    }
    const rethrow = (error) => {
      throw error
    }
    const settled = () => void (record.settled = stamp())
    const hook = (field, body) => record[field] !== undefined && { [field]: body }
    container.register(record.name, {
      [record.injects ? 'dependsOn' : 'closesBefore']: record.needs.map((i) => `c${i}`),
      stage: record.stage,
      lazy: record.lazy,
      create: () => {
        record.begun.push(stamp())
        return observe(record.create, () => ({ at: (record.built = stamp()) }), rethrow)
      },
      ...hook('start', () => (record.begun.push(stamp()), act(record.start))),
      ...hook('force', () => act(record.force)),
      ...hook('dispose', () => {
        record.closes.push(stamp())
        return observe(record.dispose, settled, (error) => (settled(), rethrow(error)))
      }),
    })
  }

  const life = { records, container }
  container.on('stopping', () => (life.stopping = stamp()))
  const ignore = () => {}
  void container
    .start()
    .catch(ignore)
    .then(() => (life.startSettled = true))
  setTimeout(() => void container.dispose().catch(ignore), disposeAt)
  container.on('stopped', () => (life.stopped = stamp()))
  await clock.runAllAsync().finally(() => clock.restore())
  return life
}

describe('any graph', () => {
  it('closes each instance once, in order outside the reserve, inside the deadline', async () => {
    const scenario = [fc.array(component, { maxLength: 14, size: 'max' }), fc.nat(500)]
    const property = fc.asyncProperty(...scenario, async (specs, disposeAt) => {
      const { records, container, stopping, stopped, startSettled } = await live(specs, disposeAt)
      const below = (record) => record.needs.flatMap((i) => [records[i], ...below(records[i])])

      expect(startSettled).to.equal(true)
      expect(stopped.at - stopping.at).to.be.at.most(TIMEOUT_MS)
      for (const record of records) {
        const closes = record.built && record.dispose !== undefined
        expect(record.closes).to.have.length(closes ? 1 : 0)
        for (const { step } of record.begun) expect(step).to.be.below(stopping.step)
        if (!closes) continue
        const onTime = record.built.at - stopping.at < RESERVE_AT
        if (onTime) expect(record.closes[0].at - stopping.at).to.be.below(TIMEOUT_MS)
        for (const [close] of below(record).map((need) => need.closes)) {
          if (!close) continue
          if (onTime) expect(record.closes[0].step).to.be.below(close.step)
          if (close.at - stopping.at < RESERVE_AT)
            expect(record.settled.step).to.be.below(close.step)
        }
      }

      const { ok, components } = container.report
      const faulty = records.filter((r) => r.closes.length && /throw|reject|hang/.test(r.dispose))
      if (faulty.length > 0) expect(ok).to.equal(false)
      if (ok) expect(components).to.have.length(records.filter((r) => r.closes.length).length)
    })
    await fc.assert(property, { seed: 20_270_102, numRuns: 1000 })
  })
})
