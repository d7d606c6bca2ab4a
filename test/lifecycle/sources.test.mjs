import { expect } from 'chai'
import { createContainer, formatReport } from 'winddown'
import { hang, sleep, statuses, useTimeline } from '../support/parts.mjs'

describe('what an adapter asks of the teardown', () => {
  const { log, note, part, finish } = useTimeline()

  /** A definition whose adapter has the hooks that `attach` makes from its context. */
  const adapted = (stage, attach, fields) => ({
    value: {},
    adapter: { stage, attach: (_, context) => attach(context) },
    ...fields,
  })
  const build = async (definitions, options) => {
    const container = createContainer(options).register(definitions)
    await container.start()
    return container
  }
  const db = part('db', { stage: 'database' })
  const worker = (ms) => part('worker', { stage: 'worker', close: () => sleep(ms) })

  describe('quiet()', () => {
    const app = (fields, onClose = () => sleep(5)) =>
      adapted(
        'server',
        ({ quiet }) => ({
          async dispose() {
            await sleep(10)
            await quiet()
            note('onClose')
            await onClose()
          },
        }),
        fields,
      )

    it('lets the workers drain, waits for tracked work, and then holds the rest', async () => {
      const container = await build({ app: app(), worker: worker(100), db })
      void container.track(sleep(200))
      expect(await finish(container.dispose())).to.equal(undefined)
      expect(log).to.deep.equal(['10 worker', '200 onClose', '205 db', '205 done'])
      expect(container.report.components[0]).to.include({ name: 'app', durationMs: 15 })
    })

    it('resolves for two sources together', async () => {
      const container = await build({ a: app(), b: app({ stage: 'worker' }) })
      await finish(container.dispose())
      expect(log).to.deep.equal(['20 onClose', '20 onClose', '25 done'])
    })

    it("keeps the wait out of the component's own limit", async () => {
      const container = await build({ app: app({ timeoutMs: 50 }, hang), worker: worker(100), db })
      await finish(container.dispose())
      expect(log).to.deep.equal(['10 worker', '110 onClose', '150 db', '150 done'])
    })

    it('resolves at the reserve if a worker hangs', async () => {
      const hung = part('worker', { stage: 'worker', close: hang })
      const container = await build({ app: app(), hung, db })
      await finish(container.dispose())
      expect(log).to.deep.equal(['10 worker', '27000 onClose', '27005 db', '30000 done'])
      expect(statuses(container.report)).to.include.members(['app disposed', 'hung timed-out'])
    })

    it('resolves at once with no teardown, and for what is no source', async () => {
      let context
      const cache = adapted('cache', (given) => ({ dispose: (context = given).quiet }))
      const container = await build({ cache })
      await context.quiet()
      await finish(container.dispose())
      expect(log).to.deep.equal(['0 done'])
    })

    it('does not deadlock if it was called before the hook that awaits it', async () => {
      let closed
      const early = adapted('server', ({ quiet }) => ({
        quiesce: () => void (closed = quiet().then(() => note('onClose'))),
        dispose: () => closed,
      }))
      await finish((await build({ early, worker: worker(100), db })).dispose())
      expect(log).to.deep.equal(['0 worker', '100 onClose', '100 db', '100 done'])
    })
  })

  describe('drain()', () => {
    const broker = (drain, fields) =>
      adapted(
        'queue',
        () => ({
          drain: (context) => (note('drain'), drain(context)),
          dispose: () => note('broker'),
          pending: () => '1 message',
        }),
        fields,
      )
    const server = part('server', { stage: 'server', close: () => sleep(10) })

    it('runs with the workers, and before anything else closes', async () => {
      const mail = part('mail', { stage: 'service' })
      const parts = { server, worker: worker(20), broker: broker(() => sleep(4000)), mail }
      const container = await build(parts)
      container.on('waiting', ({ pending }) => note(JSON.stringify(pending)))
      await finish(container.dispose())
      expect(log).to.deep.equal([
        '0 server',
        '10 worker',
        '10 drain',
        '3000 [{"name":"broker (drain)","detail":"1 message"}]',
        '4010 mail',
        '4010 broker',
        '4010 done',
      ])
      expect(formatReport(container.report)).to.match(/broker \(drain\) +disposed +4\.0 s/)
    })

    it('comes before a component with no stage, where there is no server', async () => {
      const handler = part('handler', { dependsOn: ['broker'] })
      await finish((await build({ broker: broker(() => sleep(50)), handler })).dispose())
      expect(log).to.deep.equal(['0 drain', '50 handler', '50 broker', '50 done'])
    })

    it('comes before its own dispose in any stage', async () => {
      const own = broker(() => sleep(50), { stage: 'worker' })
      await finish((await build({ server, own })).dispose())
      expect(log).to.deep.equal(['0 server', '10 drain', '60 broker', '60 done'])
    })

    for (const [status, drain] of [
      ['failed', () => Promise.reject(new Error('no'))],
      ['timed-out', hang],
    ]) {
      it(`is not ok when it has ${status}, and the connection still closes`, async () => {
        const { report } = await finish((await build({ broker: broker(drain) })).dispose())
        expect(statuses(report)).to.deep.equal([`broker (drain) ${status}`, 'broker disposed'])
      })
    }
  })

  describe('cut()', () => {
    it('takes "clean" out of the verdict, and leaves ok alone', async () => {
      const lines = []
      const logger = { info() {}, warn: (line) => lines.push(line), error() {} }
      const api = adapted('server', ({ cut }) => ({ dispose: () => ['a', 'a', 'b'].map(cut) }))
      const container = await build({ api }, { logger })
      await container.dispose()
      expect(container.report).to.deep.include({ ok: true, cut: ['api: a (2 of them)', 'api: b'] })
      expect(lines.at(-1)).to.include('Cut: api: a (2 of them); api: b').and.not.include('clean')
    })

    it('lists no more than 50 kinds', async () => {
      const api = adapted('server', ({ cut }) => ({
        dispose: () => Array.from({ length: 60 }, (_, i) => cut(`request ${i}`)),
      }))
      const container = await build({ api })
      await container.dispose()
      expect(container.report.cut.slice(49)).to.deep.equal(['api: request 49', '10 others'])
    })
  })

  describe('fail()', () => {
    const cause = new Error('the consumer crashed')

    it('begins a teardown that is not ok, and names the cause', async () => {
      let context
      const kafka = adapted('worker', (given) => ((context = given), { dispose() {} }))
      const container = await build({ kafka, db })
      context.fail(cause)
      expect(container.state).to.equal('stopping')
      const error = await finish(container.dispose())
      expect(error.report).to.include({ ok: false, reason: 'kafka failed', error: cause })
      expect(error.errors).to.deep.equal([cause])
      expect(error.message).to.include('the consumer crashed')
      expect(formatReport(error.report)).to.include('the consumer crashed')
      expect(JSON.parse(JSON.stringify(error.report)).error.message).to.equal(cause.message)
    })

    it('spoils a teardown that is under way', async () => {
      const kafka = adapted('worker', ({ fail }) => ({ dispose: () => fail(cause) }))
      const { report } = await finish((await build({ kafka })).dispose())
      expect(report).to.include({ ok: false, reason: 'dispose', error: cause })
    })
  })
})
