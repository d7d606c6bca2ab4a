import { expect } from 'chai'
import pino from 'pino'
import { createContainer } from 'winddown'
import { never, useFakeProcess } from '../process/support.mjs'

describe('the log', () => {
  const fake = useFakeProcess()
  let lines

  beforeEach(() => (lines = []))

  const write = (level) => (text) => lines.push(`${level} ${text}`)
  const text = { info: write('info'), warn: write('warn'), error: write('error') }
  const json = () => pino({ base: null }, { write: (line) => lines.push(JSON.parse(line)) })
  const broken = () => Promise.reject(new Error('broken'))

  async function stop(logger, definitions, reason = 'SIGTERM') {
    const container = createContainer({ logger, timeoutMs: 7000 }).register(definitions)
    container.dispose({ reason }).catch(() => {})
    await fake.clock.tickAsync(7000)
  }

  const stuck = {
    stage: 'server',
    attach: (_instance, { warn }) => ({
      quiesce: () => warn('a client left'),
      dispose: never,
      pending: () => '2 requests',
    }),
  }

  it('is silent without a logger', async () => {
    await stop(undefined, { db: { value: 1, dispose: broken } })
    expect(fake.log()).to.equal('')
  })

  it('says what a slow shutdown waits for, then the culprits and the report', async () => {
    await stop(text, { api: { value: 1, adapter: stuck }, db: { value: 2, dispose: broken } })
    expect(lines.map((line) => line.split('\n')[0])).to.eql([
      'info winddown: Shutting down (SIGTERM), within 7.0 s',
      'warn winddown: api: a client left',
      'info winddown: After 3.0 s, waiting for api: 2 requests',
      'info winddown: After 6.0 s, waiting for api: 2 requests',
      'warn winddown: Out of time for api: 2 requests',
      'error winddown: Failed to close db',
      'error winddown: 234 ms before the deadline, still waiting for api: 2 requests',
      "error winddown: The shutdown was not clean: 'api' timed-out, 'db' failed.",
    ])
    expect(lines[5]).to.match(/Error: broken\n +at /)
    expect(lines[6]).to.match(/0 {2}api +timed-out +6\.3 s \*/)
  })

  it('gives pino fields, and errors as err', async () => {
    await stop(json(), { api: { value: 1, adapter: stuck }, db: { value: 2, dispose: broken } })
    const of = (event) => lines.find((line) => line.event === event)
    expect(of('stopping')).to.include({ reason: 'SIGTERM', timeoutMs: 7000 })
    expect(of('waiting').pending).to.eql([{ name: 'api', detail: '2 requests' }])
    expect(of('component:disposed')).to.include({ component: 'db', level: 50 })
    expect(of('component:disposed').err.stack).to.include('log.test')
    expect(of('stopped')).to.include({ ok: false, timedOut: true, durationMs: 7000 })
    expect(of('stopped').components.map(({ status }) => status)).to.eql(['timed-out', 'failed'])
  })

  it('lets no name, reason or message forge a line', async () => {
    const forged = 'x\nwinddown: %s\u001b[2J'
    await stop(text, { [forged]: { value: 1, dispose: () => expect.fail(forged) } }, forged)
    expect(lines.join('\n')).to.not.match(/^winddown/m)
    expect(lines.join('\n')).to.not.include('\u001b')
  })

  for (const [kind, logger] of Object.entries({ text: () => text, json })) {
    it(`stays short when thousands of components go wrong (${kind})`, async () => {
      const parts = Array.from({ length: 5000 }, (_, i) => [
        `c${i}`,
        { value: i, dispose: i % 2 ? never : broken },
      ])
      await stop(logger(), Object.fromEntries(parts))
      expect(lines.length).to.be.below(50)
      for (const line of lines) expect(JSON.stringify(line).length).to.be.below(16_000)
    })
  }
})
