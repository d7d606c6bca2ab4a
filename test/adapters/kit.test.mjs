import { expect } from 'chai'
import { Pool } from 'pg'
import sinon from 'sinon'
import { adapters, createContainer, defineAdapter, InFlight, untilIdle } from 'winddown'
import { rejection } from '../support/parts.mjs'

const { signal } = new AbortController()

describe('defineAdapter()', () => {
  const mailer = defineAdapter({
    name: 'mailer',
    stage: 'queue',
    options: { copies: (value) => (Number.isInteger(value) ? undefined : 'a whole number') },
    closesWith: ['close'],
    kinds: [
      {
        label: 'a Mailer',
        recognises: (thing) => 'sendMail' in thing,
        needs: ['outbox.letters'],
        attach: (instance, _context, options) => ({
          dispose: () => instance.sendMail(options),
          check: instance.probe,
        }),
      },
    ],
  })
  const createMailer = (fields) => ({ sendMail: sinon.spy(), close: sinon.spy(), ...fields })

  async function close(value, options) {
    const container = createContainer({ logger: false })
    const warnings = []
    container.on('warning', ({ message }) => warnings.push(message))
    await container.register('mail', { value, adapter: mailer(options) }).dispose()
    return warnings
  }

  it("gives a recognised object its kind's hooks, with the options", async () => {
    const instance = createMailer({ outbox: { letters: null } })
    expect(await close(instance, { copies: 2 })).to.eql([])
    sinon.assert.calledOnceWithExactly(instance.sendMail, { copies: 2 })
    sinon.assert.notCalled(instance.close)
  })

  it('warns and uses the public close when a private member is missing', async () => {
    const instance = createMailer()
    const [warning] = await close(instance)
    expect(warning).to.include('a Mailer').and.include('outbox.letters')
    sinon.assert.calledOnce(instance.close)
    sinon.assert.notCalled(instance.sendMail)
  })

  it('names the right adapter for an object of another kind', () => {
    expect(() => mailer().attach(new Pool())).to.throw(/is a pg Pool.*Use adapters\.pg\(\)/)
    expect(() => adapters.redis().attach(createMailer())).to.throw('Use mailer()')
  })

  it('refuses bad options', () => {
    expect(() => mailer({ copies: 0.5 })).to.throw('mailer(): copies must be a whole number')
  })

  it('shares a probe until it is answered', async () => {
    const probe = sinon.stub().resolves(true).onFirstCall().rejects(new Error('down'))
    const { check } = mailer().attach(createMailer({ outbox: { letters: [] }, probe }))
    await Promise.all([check({ signal }), check({ signal })].map(rejection))
    sinon.assert.calledOnce(probe)
    expect(await check({ signal })).to.equal(true)
  })
})

describe('waiting for work', () => {
  let clock
  beforeEach(() => (clock = sinon.useFakeTimers()))
  afterEach(() => clock.restore())
  const takes = (ms) => new Promise((resolve) => setTimeout(resolve, ms, ms))

  it('counts a call until it returns, throws or settles', async () => {
    const onChange = sinon.spy()
    const sends = new InFlight('send', onChange)
    const client = { send: (work) => work() }
    sends.countCalls(client, 'send')
    expect(client.send(sends.pending)).to.equal('1 send')
    expect(() => client.send(() => JSON.parse('{'))).to.throw(SyntaxError)
    const failed = rejection(client.send(() => Promise.reject(new Error('refused'))))
    const slow = client.send(() => takes(100))
    expect(sends.pending()).to.equal('2 sends')
    await clock.tickAsync(100)
    expect([await slow, (await failed).message, sends.busy()]).to.eql([100, 'refused', false])
    expect(onChange.callCount).to.equal(8)
  })

  it("keeps the class of a library's promise", () => {
    class Special extends Promise {}
    expect(new InFlight('send').counting(() => Special.resolve())()).to.be.instanceOf(Special)
  })

  it('ignores the end of work that began unseen', () => {
    const jobs = new InFlight('job')
    jobs.end()
    jobs.begin()
    expect(jobs.size).to.equal(1)
  })

  it('catches up with a loop that is never idle', async () => {
    const calls = new InFlight('call')
    const call = calls.counting(takes)
    void call(50)
    const timeIsUp = new AbortController()
    const caughtUp = sinon.spy()
    void calls.caughtUp(signal).then(caughtUp)
    const idle = rejection(calls.idle(timeIsUp.signal))
    void call(1000)
    await clock.tickAsync(60)
    sinon.assert.calledOnce(caughtUp)
    timeIsUp.abort(new Error('time is up'))
    await clock.tickAsync(10)
    expect((await idle).message).to.equal('time is up')
  })

  it('does not take a gap between two queries for idleness', async () => {
    const isIdle = sinon.spy()
    void untilIdle(() => clock.now > 2 && clock.now < 50, signal).then(isIdle)
    await clock.tickAsync(49)
    sinon.assert.notCalled(isIdle)
    await clock.tickAsync(20)
    sinon.assert.calledOnce(isIdle)
  })
})
