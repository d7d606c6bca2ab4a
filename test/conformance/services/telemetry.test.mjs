import { expect } from 'chai'
import sinon from 'sinon'
import { adapters } from 'winddown'
import { load } from '../harness/libraries.mjs'
import { createWorld, manage } from '../harness/world.mjs'
import entries from './telemetry.entry.mjs'
import { contain } from './support.mjs'

const OUTAGES = {
  down: (world) => world.stopCollector(),
  frozen: (world) => (world.reply = () => {}),
  refusing: (world) => (world.reply = (_request, response) => response.writeHead(401).end()),
}

describe('telemetry()', () => {
  let world
  afterEach(() => world?.end())

  for (const entry of entries) {
    for (const [outage, begin] of Object.entries(OUTAGES)) {
      it(`warns, and does not fail, when the collector of ${entry.name} is ${outage}`, async () => {
        world = await createWorld(entry)
        const subject = await manage({ ...entry, options: { flushMs: 400 } }, world)
        begin(world)
        entry.record(subject.instance, 'item')
        const { status, cut } = await subject.stop()
        expect(status).to.equal('disposed')
        expect(subject.warnings.join()).to.include('collector')
        expect(JSON.stringify(cut)).to.include('buffered telemetry')
      })
    }
  }

  it("delivers an SDK's logs and metrics, although its spans are refused at once", async () => {
    const [sdk] = entries
    world = await createWorld(sdk)
    world.reply = ({ url }, response) =>
      url === '/v1/traces'
        ? response.writeHead(404).end()
        : setTimeout(() => response.end('{}'), 100)
    const subject = await manage(sdk, world)
    sdk.record(subject.instance, 'span')
    load('@opentelemetry/api').metrics.getMeter('test').createCounter('orders').add(1)
    load('@opentelemetry/api-logs').logs.getLogger('test').emit({ body: 'line' })
    await subject.stop()
    const paths = new Set(world.received.map(({ path }) => path))
    expect([...paths]).to.have.members(['/v1/traces', '/v1/metrics', '/v1/logs'])
  })

  it('recognises the providers of metrics and logs, and a Sentry client', async () => {
    const sentry = entries.at(-1)
    world = await createWorld(sentry)
    const things = [
      new (load('@opentelemetry/sdk-metrics').MeterProvider)(),
      new (load('@opentelemetry/sdk-logs').LoggerProvider)(),
      sentry.open(world).getClient(),
    ]
    expect(things.map(adapters.telemetry.recognises)).to.eql([true, true, true])
  })

  it('gives up on a collector within 2 s by default', async () => {
    const provider = { forceFlush() {}, shutdown: () => new Promise(() => {}) }
    const clock = sinon.useFakeTimers()
    try {
      const { stop, warnings } = await contain(provider, adapters.telemetry())
      const stopped = stop()
      await clock.tickAsync(2000)
      expect(warnings).to.have.length(1)
      expect((await stopped).ok).to.equal(true)
    } finally {
      clock.restore()
    }
  })
})
