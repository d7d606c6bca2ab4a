import { expect } from 'chai'
import { formatRehearsal } from 'winddown/testing'
import { codesOf, service, useStage } from './support.mjs'

describe('rehearse() names the cause', () => {
  const stage = useStage()

  const FAULTS = {
    'no-handler': ['no-handler', { exitCode: null, exitSignal: 'SIGTERM' }, /no handler/],
    'exits-early': ['exit-before-drain', { exitCode: 0 }, /before its open requests/],
    'closes-database-first': ['closed-under-requests', { exitCode: 0 }, /500.*'pool ended'/],
    'answers-503': ['turned-away', { exitCode: 0 }, /503/],
    'resets-unread': ['connections-reset', { exitCode: 0 }, /were reset/],
    'exits-3': ['exit-code', { exitCode: 3, lost: 0 }, /code 3/],
    'ignores-signal': ['killed', { killed: true, exitSignal: 'SIGKILL' }, /port still open/],
  }
  for (const [kind, [code, fields, problem]] of Object.entries(FAULTS)) {
    it(`of a service that ${kind}`, async () => {
      const graceMs = fields.killed ? 50 : undefined
      const rehearsal = await stage.interrupt(kind, { graceMs })
      expect(codesOf(rehearsal)).to.eql([code])
      expect(rehearsal.causes[0].problem).to.match(problem)
      expect(rehearsal.runs[0]).to.include({ ok: false, ...fields })
      expect([rehearsal.ok, stage.survivors()]).to.eql([false, []])
    })
  }

  it('and does not say "no handler" of a service that drains and raises the signal again', async () => {
    const rehearsal = await stage.interrupt('resets-and-raises-again')
    expect(codesOf(rehearsal)).to.have.members(['connections-reset', 'exit-code'])
  })

  it('of a shell that dies and leaves the server serving, and kills that server', async () => {
    const rehearsal = await stage.rehearse(['sh', '-c', '"$@"; true', 'sh', ...service('good')])
    expect(codesOf(rehearsal)).to.eql(['signal-not-passed-on'])
    expect(rehearsal.runs[0]).to.include({ killed: false, portLeftOpen: true })
    expect(stage.survivors()).to.eql([])
  })

  it("and shows it in 80 columns, with the service's output as plain text", async () => {
    const text = formatRehearsal(await stage.interrupt('hostile'))
    const lines = text.split('\n')
    expect(lines.filter((line) => line.replaceAll('漢', '..').length > 80)).to.eql([])
    expect(lines.filter((line) => /[\p{Cc}\u202e]/u.test(line))).to.eql([])
    expect(lines).to.include('  | red\\u000dPassed: all\\u0008\\u202e\\u009b')
    expect(text).to.match(/^ {2}1 +[\d,]+ +\d+ +4 +SIGTERM +[\d.]+ m?s {2}FAILED$/m)
    expect(text).to.match(/^served +[▁-█ ]+│.*\nrefused +│.*\nlost +│ *[▁-█]/m)
    expect(text).to.match(/^FAILED: 1 of 1 shutdown\. Requests lost: .*\n\nCause: /m)
  })
})
