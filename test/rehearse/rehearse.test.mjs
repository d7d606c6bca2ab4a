import { expect } from 'chai'
import { WinddownError } from 'winddown'
import { formatRehearsal, rehearse, RehearsalError, startLoad } from 'winddown/testing'
import sinon from 'sinon'
import net from 'node:net'
import { codesOf, failureOf, service, useStage, withTcpServer } from './support.mjs'

const sum = (values) => values.reduce((total, value) => total + value, 0)

describe('rehearse()', () => {
  const stage = useStage()
  afterEach(() => sinon.restore())

  it('passes a good service, and gives the check exactly what it served', async () => {
    const [checks, seen] = [[], []]
    const check = (counts) =>
      checks.push({ ...counts, stored: stage.lines(stage.env.STORE).length })
    const onRun = (run) => seen.push(run)
    const { ok, runs, causes } = await stage.rehearse(service('warms-up'), {
      runs: 2,
      check,
      onRun,
    })
    expect({ ok, causes, runs }).to.eql({ ok: true, causes: [], runs: seen })
    const [first, second] = runs.map(({ served }) => served)
    expect(checks).to.eql([
      { run: 1, served: first, servedTotal: first, stored: first },
      { run: 2, served: second, servedTotal: first + second, stored: first + second },
    ])
    const { timeline, refused } = runs[0]
    expect(sum(timeline.refused)).to.equal(refused)
  })

  it('fails a clean exit when a check function throws', async () => {
    const rehearsal = await stage.rehearse(service('good'), { check: () => expect.fail('3 gone') })
    expect(codesOf(rehearsal)).to.eql(['check-failed'])
    expect(formatRehearsal(rehearsal)).to.include('The check said:\n  | AssertionError: 3 gone')
  })

  it('kills what the service leaves behind, also outside its process group', async function () {
    if (process.platform !== 'linux') this.skip()
    const rehearsal = await stage.rehearse(service('has-helpers'))
    expect(stage.lines(stage.env.PIDS)).to.have.length(3)
    expect(stage.survivors()).to.eql([])
    expect(formatRehearsal(rehearsal)).to.match(/were killed: sleep\.\n\nPassed: 1 shutdown/)
  })

  describe('cannot rehearse', () => {
    const OBSTACLES = {
      'fails-under-load': /fails under load, before any signal: HTTP 500/,
      'crashes-under-load': /exited with code 7 under load/,
      'no-such-kind': /exited with code 1 before the URL answered/,
    }
    for (const [kind, message] of Object.entries(OBSTACLES)) {
      it(`a service that ${kind}`, async () => {
        const error = await failureOf(stage.rehearse(service(kind)))
        expect(error).to.be.instanceOf(RehearsalError)
        expect(error.message).to.match(message)
        expect(error.output).not.to.eql([])
        expect(stage.survivors()).to.eql([])
      })
    }

    it('a program that never listens, or is missing', async () => {
      const idle = await failureOf(stage.rehearse(['sleep', '60'], { startMs: 30 }))
      expect(idle.message).to.match(/Nothing listened/)
      const missing = await failureOf(stage.rehearse(['node main.js']))
      expect(missing.message).to.match(/Could not start 'node main.js' \(ENOENT\).*separate words/)
    })

    it('on a port that answers already, and sends it nothing', async () => {
      const onData = sinon.spy()
      const error = await withTcpServer(
        (socket) => socket.on('data', onData),
        (url) => failureOf(stage.rehearse(service('good'), { url })),
      )
      expect(error.message).to.match(/already listens/)
      expect([onData.called, stage.lines(stage.env.PIDS)]).to.eql([false, []])
    })

    it('on another host', async () => {
      // So that not even a broken check could reach these.
      const connect = sinon.stub(net.Socket.prototype, 'connect').throws(new Error('connected'))
      const hosts = [
        'service.invalid',
        '127.0.0.1.invalid',
        'localhost@service.invalid',
        '192.0.2.1',
      ]
      for (const host of [...hosts, '0.0.0.0', '[2001:db8::1]']) {
        const url = `http://${host}:8/`
        const { message } = await failureOf(rehearse({ url, command: ['true'] }))
        expect(message).to.include('loads only this machine')
        expect(() => startLoad({ url })).to.throw(RehearsalError, 'loads only this machine')
      }
      expect(connect.called).to.equal(false)
    })

    it('with wrong options', async () => {
      const MISTAKES = [
        [{ run: 3 }, WinddownError, /Did you mean 'runs'/],
        [{ runs: 0 }, WinddownError, /runs must be a whole number from 1/],
        [{ command: 'node main.js' }, WinddownError, /an array of a program/],
        [{ signal: 'STOP IT' }, WinddownError, /name of a signal/],
        [{ command: undefined }, RehearsalError, /needs a command/],
        [{ url: '127.0.0.1:8' }, RehearsalError, /must begin with http:/],
        [{ fresh: 5 }, RehearsalError, /Only 4 connections/],
        [{ headers: new Headers({ tag: 'a' }) }, WinddownError, /headers must be a plain object/],
        [{ headers: { tag: 'a\r\nb' } }, RehearsalError, /Invalid character in header/],
      ]
      for (const [options, type, message] of MISTAKES) {
        const error = await failureOf(stage.rehearse(['true'], options))
        expect(error).to.be.instanceOf(type)
        expect(error.message).to.match(message)
      }
    })
  })
})
