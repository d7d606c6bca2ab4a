import { expect } from 'chai'
import fc from 'fast-check'
import sinon from 'sinon'
import { asFunction, createContainer } from 'winddown'
import { sleep } from '../support/parts.mjs'

const sometimes = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 })
const picks = fc.array(fc.nat(), { maxLength: 3 })

const singleton = fc.record({
  picks,
  kind: fc.constantFrom('definition', 'definition', 'definition', 'resolver', 'transient'),
  stage: sometimes(fc.constantFrom('worker', 'queue', 'cache', 'database')),
  createMs: fc.nat(20),
  closeMs: fc.nat(20),
  failedStarts: fc.constantFrom(0, 0, 0, 1, 2),
  retry: fc.constantFrom({ delayMs: 5 }, { delayMs: 5 }, { attempts: 2, delayMs: 5 }),
  loop: sometimes(
    fc.record({
      everyMs: sometimes(fc.nat(30)),
      ms: fc.integer({ min: 1, max: 30 }),
      throwsAt: sometimes(fc.nat(40)),
    }),
  ),
})

const scoped = fc.record({
  picks,
  kind: fc.constantFrom('definition', 'resolver'),
  createMs: fc.nat(10),
  closeMs: fc.nat(10),
})

const request = fc.record({
  at: fc.nat(600),
  pick: fc.nat(),
  readsServer: fc.boolean(),
  lastsMs: sometimes(fc.nat(100)),
})

const aLife = fc.record({
  singletons: fc.array(singleton, { minLength: 1, maxLength: 8 }),
  perRequest: fc.array(scoped, { minLength: 1, maxLength: 4 }),
  requests: fc.array(request, { maxLength: 6 }),
  serverHasStage: fc.boolean(),
  endAt: fc.nat(600),
  end: fc.constantFrom('dispose', 'fail'),
})

const isWorker = (spec) =>
  spec?.kind === 'definition' && (spec.stage ?? (spec.loop && 'worker')) === 'worker'
const pause = (ms) => (ms > 0 ? sleep(ms) : undefined)

/** Runs one life on a fake clock. Each instance records when it was used and closed, in steps. */
async function live({ singletons, perRequest, requests, serverHasStage, endAt, end }) {
  const clock = sinon.useFakeTimers()
  const container = createContainer()
  const instances = []
  const faults = []
  let step = 0

  function make(name, needs) {
    const instance = { name, needs: needs.flat(), closes: [], running: 0 }
    if (instance.needs.some(({ closes }) => closes.length > 0)) faults.push(`${name} built late`)
    instances.push(instance)
    return instance
  }
  const closer = (ms) => async (instance) => {
    if (instance.running > 0) faults.push(`${instance.name} closed under its run`)
    instance.closes.push(step++)
    await pause(ms)
    instance.closed = step++
  }
  const looping = ({ everyMs, ms, throwsAt }) => ({
    everyMs,
    async run(instance, { signal }) {
      if (instance.running++ > 0 || instance.closes.length > 0) faults.push('a stray run')
      try {
        do {
          await sleep(ms)
          if ((instance.turns = (instance.turns ?? 0) + 1) === throwsAt) throw new Error('run')
        } while (everyMs === undefined && !signal.aborted)
      } finally {
        instance.running--
      }
    },
  })

  const specs = [...singletons, ...perRequest]
  specs.forEach(({ picks, kind, createMs, closeMs, stage, failedStarts = 0, retry, loop }, i) => {
    const [name, isScoped] = [`c${i}`, i >= singletons.length]
    // A resolver cannot wait, so it reads only other resolvers.
    const dependsOn = (i === 0 ? [] : picks.map((pick) => pick % i))
      .filter((need) => kind !== 'resolver' || specs[need].kind === 'resolver')
      .map((need) => `c${need}`)
    const read = (deps) => dependsOn.map((need) => deps[need])
    const dispose = closer(closeMs)
    if (kind === 'resolver') {
      const lifetime = isScoped ? 'SCOPED' : 'SINGLETON'
      container.register(
        name,
        asFunction((deps) => make(name, read(deps)), { lifetime, dispose }),
      )
    } else if (kind === 'transient') {
      container.register(name, {
        lifetime: 'transient',
        dependsOn,
        create: (deps) => read(deps).flat(),
      })
    } else {
      const create = (deps) =>
        pause(createMs)?.then(() => make(name, read(deps))) ?? make(name, read(deps))
      const start = async () => failedStarts-- > 0 && Promise.reject(new Error('start'))
      const fields = isScoped
        ? { lifetime: 'scoped' }
        : { stage, retry, ...(loop && looping(loop)) }
      container.register(name, { dependsOn, create, start, dispose, ...fields })
    }
  })
  // With no stage, it stands in for a server only in a graph that has no worker.
  const hasWorker = singletons.some(isWorker)
  container.register({
    pool: { create: () => make('pool', []), dispose: closer(0) },
    server: {
      dependsOn: ['pool'],
      stage: serverHasStage || hasWorker ? 'server' : undefined,
      create: ({ pool }) => make('server', [pool]),
      dispose: closer(50),
    },
  })

  async function serve({ pick, readsServer, lastsMs }) {
    if (container.state !== 'running') return
    const scope = container.createScope()
    if (readsServer) scope.resolve('server')
    await scope.resolveAsync(`c${singletons.length + (pick % perRequest.length)}`)
    if (lastsMs !== undefined) await sleep(lastsMs).then(scope.dispose)
    else open.push(scope)
  }
  const open = []
  const tolerate = (error) =>
    /CLOSED|START_/.test(error.code) || error.message === 'start' || faults.push(error)
  for (const each of requests) setTimeout(() => void serve(each).catch(tolerate), each.at)
  void container.start().catch(tolerate)
  setTimeout(
    () => (end === 'fail' ? container.fail(new Error()) : void container.dispose().catch(() => {})),
    endAt,
  )
  let leftOpen
  container.on('stopping', () => {
    leftOpen = open.flatMap((scope) => [...scope.cache.values()].map(({ value }) => value))
  })
  await clock.tickAsync(40_000).finally(() => clock.restore())
  return { container, instances, faults, leftOpen, timers: clock.countTimers() }
}

describe('any life with scopes, resolvers, retries, loops and failures', () => {
  it('closes each instance that was built exactly once, after its dependents', async () => {
    const seen = new Set()
    const property = fc.asyncProperty(aLife, async (life) => {
      const { container, instances, faults, leftOpen, timers } = await live(life)
      expect([faults, timers, container.report.timedOut]).to.deep.equal([[], 0, false])
      const specOf = ({ name }) => life.singletons[name.slice(1)]
      // A scope closes after the workers, and so after whatever depends on one.
      const closesEarly = (instance) =>
        isWorker(specOf(instance)) || instance.needs.some(closesEarly)
      for (const instance of instances) {
        const { name, closes, closed, needs } = instance
        expect(closes, name).to.have.length(1)
        for (const need of needs.filter(
          (it) => specOf(instance) || !specOf(it) || !closesEarly(it),
        )) {
          expect(closed, `${name} before ${need.name}`).to.be.below(need.closes[0])
        }
      }
      const server = instances.find(({ name }) => name === 'server')
      for (const { closes } of leftOpen)
        expect(closes[0], 'an open scope').to.be.above(server.closed)

      seen.add(container.report.reason.replace(/^c\d+/, 'loop'))
      if (leftOpen.length > 0) seen.add('open scope')
      if (container.startReport.components.some(({ attempts }) => attempts > 1)) seen.add('retry')
    })
    await fc.assert(property, { seed: 20_270_102, numRuns: Number(process.env.RUNS ?? 300) })
    expect([...seen]).to.have.members([
      'dispose',
      'failure',
      'start failed',
      'loop failed',
      'open scope',
      'retry',
    ])
  })
})
