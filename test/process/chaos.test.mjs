import { constants } from 'node:os'
import { expect } from 'chai'
import fc from 'fast-check'
import { launch, sleep } from './support.mjs'

// CHAOS_RUNS=500 npx mocha test/process/chaos.test.mjs
const RUNS = Number(process.env.CHAOS_RUNS ?? 12)
const SEED = Number(process.env.CHAOS_SEED ?? 1)

const upTo = (max) => fc.noBias(fc.nat(max))
const weighted = (weights) =>
  fc.constantFrom(...Object.entries(weights).flatMap(([value, n]) => Array(n).fill(value)))
const oneIn = (n) => upTo(n - 1).map((drawn) => drawn === 0)
const sometimes = (n, value) => fc.tuple(oneIn(n), value).map(([is, v]) => (is ? v : undefined))

const aComponent = fc.record({
  needs: fc.array(upTo(5), { maxLength: 2 }),
  stage: fc.constantFrom(undefined, undefined, 'server', 'worker', 'database'),
  startMs: upTo(40),
  startFails: oneIn(25),
  disposeMs: upTo(20),
  fault: weighted({ none: 50, reject: 4, hang: 3, crash: 2, block: 1 }),
  force: fc.boolean(),
})

const aRun = fc.record({
  timeoutMs: fc.constant(1000),
  components: fc.array(aComponent, { minLength: 1, maxLength: 6 }).map((components) =>
    components.map(({ needs, ...component }, i) => ({
      ...component,
      name: `c${i}`,
      dependsOn: [...new Set(needs)].filter((need) => need < i).map((need) => `c${need}`),
    })),
  ),
  mainMs: sometimes(3, upTo(80)),
  mainThrows: oneIn(4),
  crashAtMs: sometimes(8, upTo(150)),
  signals: fc.array(fc.tuple(upTo(130), fc.constantFrom('SIGTERM', 'SIGINT')), {
    minLength: 1,
    maxLength: 3,
  }),
})

/** What the contract asks for, given what the process says happened to it. */
function expectedEnd(plan, lines) {
  if (lines.includes('block')) return 'SIGKILL'
  const reason = lines.find((line) => line.startsWith('stopping ')).slice('stopping '.length)
  const mainEndedAt = lines.findIndex((line) => line.startsWith('main '))
  const cutMainShort = mainEndedAt < 0 || mainEndedAt > lines.indexOf(`stopping ${reason}`)
  if (plan.mainMs !== undefined && cutMainShort && reason in constants.signals) {
    return 128 + constants.signals[reason]
  }
  const faults = ['fault', 'crash', 'main threw', 'stopping start failed']
  const names = (verb) => lines.filter((line) => line.startsWith(verb)).length
  const isClean = !faults.some((fault) => lines.includes(fault))
  return isClean && names('closed ') === names('built ') ? 0 : 1
}

describe('real processes with random faults and signals', () => {
  fc.sample(fc.noBias(aRun), { seed: SEED, numRuns: RUNS }).forEach((plan, index) => {
    it(`run ${index} of seed ${SEED} ends as it should`, async () => {
      const { child, printed, ended } = launch('chaos', [JSON.stringify(plan)])
      await printed('installed')
      for (const [ms, signal] of plan.signals) void sleep(ms).then(() => child.kill(signal))
      const { code, signal, lines, stderr } = await ended
      const story = `${JSON.stringify(plan)}\n${lines.join('\n')}\n${stderr}`

      expect(code ?? signal, story).to.equal(expectedEnd(plan, lines))
      const hooks = lines.filter((line) => /^(create|dispose|force) /.test(line))
      expect(hooks, story).to.eql([...new Set(hooks)])
      if (signal) return void expect(stderr, story).to.include('Killing the process')
      for (const line of lines.filter((other) => other.startsWith('built '))) {
        expect(lines, story).to.include(line.replace('built', 'dispose'))
      }
    })
  })
})
