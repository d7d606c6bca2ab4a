import { tracingChannel } from 'node:diagnostics_channel'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { expect } from 'chai'
import fc from 'fast-check'
import { createContainer } from 'winddown'
import { send } from './support/payments.mjs'
import { eventually, launch, untilPrinted } from './support/programs.mjs'
import { freePort } from './support/servers.mjs'

const script = fileURLToPath(new URL('fixtures/looping.mjs', import.meta.url))
const WAYS = ['run', 'shutdownOnSignal', 'resources']

async function startService(way, trouble) {
  const port = await freePort()
  const program = launch(process.execPath, [script, way, trouble, port])
  await untilPrinted(program, 'Started in')
  return Object.assign(program, { port })
}

describe('loops', function () {
  this.timeout(300_000)

  it('cut and overlap no tick over 100 SIGTERMs at random moments', async () => {
    const delays = fc.sample(fc.noBias(fc.nat(50)), { seed: 12, numRuns: 100 })
    let inTick = 0
    async function stopAfter(delayMs, way) {
      const program = await startService(way, 'none')
      await sleep(delayMs)
      program.kill('SIGTERM')
      expect(await program.exited, program.output).to.equal(0)
      expect(program.output).to.include('clean')
      const steps = program.output.match(/^(begin|end|cut) \d+$/gm)
      const whole = steps.filter((step) => step.startsWith('begin')).map((_, number) => number)
      expect(steps).to.eql(whole.flatMap((number) => [`begin ${number}`, `end ${number}`]))
      if (program.output.includes('was waited for')) inTick++
    }
    await Promise.all(
      WAYS.map(async (way) => {
        while (delays.length > 0) await stopAfter(delays.pop(), way)
      }),
    )
    expect(inTick, 'signals that met a tick').to.be.above(10)
    console.log(`      ${inTick} signals met a tick`)
  })

  const FAILURES = [
    ...WAYS.map((way) => [way, 'throw', 'outbox has failed']),
    ...['run', 'shutdownOnSignal'].map((way) => [way, 'fail', 'The application has failed']),
  ]
  for (const [way, trouble, line] of FAILURES) {
    it(`drain and exit 1 on a ${trouble}, under ${way}`, async () => {
      const program = await startService(way, trouble)
      expect(await (await send('GET', program.port, '/')).text()).to.equal('served')
      expect(await program.exited, program.output).to.equal(1)
      expect(program.output).to.include(line)
      expect(program.output).to.match(/Error: The outbox is corrupt\.\n +at relayOutbox /)
    })
  }

  const TICKS = {
    'a million ticks': [1_000_000, () => {}],
    'ticks that each tie a time limit to their signal': [
      100_000,
      ({ signal }) => AbortSignal.any([signal, new AbortController().signal]),
    ],
  }
  for (const [title, [total, use]] of Object.entries(TICKS)) {
    it(`leave the heap flat over ${title}`, async () => {
      let ticks = 0
      const container = createContainer()
      const run = async (_, context) => void (ticks++, use(context))
      for (let i = 0; i < 500; i++) container.register(`loop${i}`, { everyMs: 1, run })
      async function heapAfter(count) {
        await eventually(() => ticks >= count, 270_000)
        globalThis.gc()
        await sleep(10)
        globalThis.gc()
        return process.memoryUsage().heapUsed
      }
      await container.start()
      try {
        const before = await heapAfter(20_000)
        const grown = (await heapAfter(ticks + total)) - before
        console.log(`      ${Math.round(grown / 1024)} KiB`)
        expect(grown).to.be.below(2 ** 21)
      } finally {
        await container.dispose()
      }
    })
  }

  it('show in the tracing channel, and so do checks', async () => {
    const seen = []
    const channel = tracingChannel('winddown')
    const subscriber = { asyncEnd: ({ name, hook }) => seen.push(`${hook} of ${name}`) }
    channel.subscribe(subscriber)
    const hooks = { everyMs: 60_000, run: async () => {}, check: async () => {} }
    const container = createContainer().register('outbox', hooks)
    await container.start()
    await container.health()
    await container.dispose()
    channel.unsubscribe(subscriber)
    expect(seen).to.include.members(['run of outbox', 'check of outbox'])
  })
})
