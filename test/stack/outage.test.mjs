import { expect } from 'chai'
import { linesOf, newPayment, send, startStack } from './support/payments.mjs'
import { eventually, untilPrinted } from './support/programs.mjs'

const DEADLINE_MS = 8000
/** For the process to flush its log and be reaped. */
const EXIT_MS = 1000

describe('the settlement engine, with a payout under way at SIGTERM', function () {
  this.timeout(60_000)
  let stack
  beforeEach(async () => (stack = await startStack()))
  afterEach(() => stack.stop())

  async function stopInPayout({ bankLatencyMs = 2000, inMidDrain }) {
    const engine = await stack.startSettlement({
      SHUTDOWN_TIMEOUT_MS: DEADLINE_MS,
      BANK_LATENCY_MS: bankLatencyMs,
    })
    const payment = newPayment()
    await send('POST', engine.port, '/payments', payment)
    const stateIn = (name) => stack.inQueue(name, (queue) => queue.getJobState(payment.id))
    await eventually(async () => (await stateIn('captures')) === 'completed')
    await eventually(async () => (await stateIn('payouts')) === 'active')

    engine.kill('SIGTERM')
    await untilPrinted(engine, 'Shutting down')
    const begunAt = performance.now()
    await inMidDrain?.()
    const code = await engine.exited
    expect(performance.now() - begunAt, engine.output).to.be.below(DEADLINE_MS + EXIT_MS)

    const lines = linesOf(engine)
    const { msg, components = [] } = lines.find(({ event }) => event === 'stopped')
    const statuses = Object.fromEntries(components.map(({ name, status }) => [name, status]))
    return { code, msg, statuses, lines, payment, payoutState: () => stateIn('payouts') }
  }

  /** A bystander may or may not have had work in flight when its server went away. */
  function expectCulprits({ code, msg, statuses }, culprits, bystanders = []) {
    expect(code).to.equal(1)
    expect(Object.keys(statuses)).to.have.lengthOf(9)
    for (const [name, status] of Object.entries(statuses)) {
      const allowed = culprits.includes(name) ? ['forced'] : ['disposed']
      if (bystanders.includes(name)) allowed.push('forced', 'timed-out')
      expect(status, name).to.be.oneOf(allowed)
    }
    for (const name of culprits) expect(msg).to.include(`'${name}' forced`)
  }

  for (const fault of ['kill', 'freeze']) {
    it(`forces what needs Redis and closes the rest, after a ${fault} of Redis`, async () => {
      const outcome = await stopInPayout({ inMidDrain: stack.redis[fault] })
      expectCulprits(outcome, ['payoutWorker', 'redis'], ['captureWorker', 'indexing'])
    })
  }

  it('forces what needs PostgreSQL and closes the rest, when that is frozen', async () => {
    const outcome = await stopInPayout({ inMidDrain: stack.postgres.freeze })
    expectCulprits(outcome, ['payoutWorker', 'pool'], ['prisma'])
  })

  it('names the pool when PostgreSQL is killed, and exits 0 as the job will be retried', async () => {
    const { code, lines, payment, payoutState } = await stopInPayout({
      inMidDrain: stack.postgres.kill,
    })
    expect(code).to.equal(0)
    const warning = lines.find(({ event }) => event === 'warning')
    expect(warning.msg).to.match(/pool.*lost \d+ connections? to PostgreSQL/)
    expect(lines.find(({ msg }) => msg === 'job failed')).to.include({ jobId: payment.id })
    expect(await payoutState()).to.equal('delayed')
  })

  it('hands back a payout that outlasts the deadline, and the next start settles it', async () => {
    const outcome = await stopInPayout({ bankLatencyMs: 600_000 })
    expectCulprits(outcome, ['payoutWorker'])
    expect(outcome.lines.map(({ msg }) => msg)).to.include('Out of time for payoutWorker: 1 job')
    expect(await outcome.payoutState()).to.equal('waiting')
    await stack.startSettlement()
    await eventually(async () => (await outcome.payoutState()) === 'completed')
  })
})
