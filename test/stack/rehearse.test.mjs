// The rehearsals that need Python or npm, or that must wait for a limit.
import { expect } from 'chai'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { codesOf, failureOf, fixture, service, useStage } from '../rehearse/support.mjs'
import { eventually } from './support/programs.mjs'

describe('rehearse()', function () {
  this.timeout(120_000)
  const stage = useStage()

  const PYTHON = { good: [], 'no-handler': ['no-handler'], 'exits-early': ['exit-before-drain'] }
  for (const [kind, codes] of Object.entries(PYTHON)) {
    it(`judges a Python service: ${kind}`, async () => {
      const rehearsal = await stage.rehearse(['python3', fixture('service.py'), kind])
      expect([rehearsal.ok, codesOf(rehearsal)]).to.eql([kind === 'good', codes])
    })
  }

  it('never blames a good service, in 30 runs with 50 clients', async () => {
    const options = { runs: 30, connections: 50, loadMs: undefined }
    expect((await stage.rehearse(service('good'), options)).causes).to.eql([])
  })

  it('names npm when it stands between the signal and the server', async () => {
    const start = `node "${fixture('service.mjs')}" good; true`
    writeFileSync(join(stage.folder, 'package.json'), JSON.stringify({ scripts: { start } }))
    const rehearsal = await stage.rehearse(['npm', 'start'], { cwd: stage.folder, graceMs: 3000 })
    expect(codesOf(rehearsal)).to.eql(['signal-not-passed-on'])
    expect(rehearsal.causes[0].problem).to.include('"npm start"')
    expect(stage.survivors()).to.eql([])
  })

  const SCRIPTS = {
    'keeps the signal': 'trap "" TERM; "$@"; true',
    'exits 0 without the server': 'trap "exit 0" TERM; "$@" & wait',
  }
  for (const [name, script] of Object.entries(SCRIPTS)) {
    it(`fails a script that ${name}`, async () => {
      const command = ['sh', '-c', script, 'sh', ...service('good')]
      const rehearsal = await stage.rehearse(command, { graceMs: 1000 })
      expect([rehearsal.ok, codesOf(rehearsal)]).to.eql([false, ['signal-not-passed-on']])
      expect(stage.survivors()).to.eql([])
    })
  }

  const HANGS = { 'keeps-serving': /keep-alive/, 'never-exits': /no request was open/ }
  for (const [kind, problem] of Object.entries(HANGS)) {
    it(`says what a service that ${kind} was doing when it was killed`, async () => {
      const rehearsal = await stage.rehearse(service(kind), { graceMs: 3000 })
      expect(codesOf(rehearsal)).to.eql(['killed'])
      expect(rehearsal.causes[0].problem).to.match(problem)
    })
  }

  it('finds work after the reply that was never stored', async () => {
    const check = 'test "$(cat "$STORE" | wc -l)" -eq "$WINDDOWN_SERVED_TOTAL"'
    const rehearsal = await stage.rehearse(service('stores-late'), { check })
    expect(codesOf(rehearsal)).to.eql(['check-failed'])
  })

  const OBSTACLES = [
    ['not-found', {}, /fails before any signal: HTTP 404, 'no such route'/],
    ['never-answers', { startMs: 3000 }, /no whole reply/],
    ['answers-once', { startMs: 3000 }, /No request of the load was served/],
    ['good', { check: './no-such-check' }, /check could not be run/],
    ['good', { check: 'echo $$ >> "$PIDS"; sleep 60', startMs: 3000 }, /check did not end/],
  ]
  for (const [kind, options, message] of OBSTACLES) {
    it(`gives no verdict but ${message}`, async () => {
      expect((await failureOf(stage.rehearse(service(kind), options))).message).to.match(message)
      expect(stage.survivors()).to.eql([])
    })
  }

  it('leaves no process behind even if the command is killed', async () => {
    const command = ['sh', '-c', 'trap "" TERM; "$@"; true', 'sh', ...service('good')]
    const running = stage.cli('rehearse', '--url', stage.url, '--', ...command)
    await eventually(() => stage.lines(stage.env.STORE).length > 0)
    expect(stage.survivors()).to.have.length(1)
    running.kill('SIGKILL')
    await eventually(() => stage.survivors().length === 0)
  })
})
