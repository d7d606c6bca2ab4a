import { exec, spawn } from 'node:child_process'
import { once } from 'node:events'
import { expect } from 'chai'
import { adapters } from 'winddown'
import { eventually } from '../../stack/support/programs.mjs'
import { contain, cutOf } from './support.mjs'

/** Prints "up", and runs `onTerm` on SIGTERM. It ends by itself if the test leaves it behind. */
const program = (onTerm) =>
  `process.on('SIGTERM', () => { ${onTerm} }); setTimeout(() => {}, 60000); console.log('up')`
const SAVES = program("setTimeout(() => { console.log('saved'); process.exit() }, 200)")

const node = (source) => spawn(process.execPath, ['-e', source])
/** The second command keeps the shell from replacing itself with the first. */
const underShell = (source) => exec(`"${process.execPath}" -e "${source}"; true`)

async function manage(child, { timeoutMs, ...options } = {}) {
  const subject = await contain(child, adapters.childProcess(options), { timeoutMs })
  subject.output = ''
  child.stdout.on('data', (text) => (subject.output += text))
  await eventually(() => subject.output.includes('up'))
  return subject
}

describe('childProcess()', () => {
  for (const [how, start] of Object.entries({ 'the child': node, "a shell's child": underShell })) {
    it(`signals ${how}, and reads its last output`, async () => {
      const subject = await manage(start(SAVES))
      const report = await subject.stop()
      expect([report.ok, cutOf(report), subject.output]).to.eql([true, '', 'up\nsaved\n'])
    })

    it(`kills ${how} when it ignores the signal`, async () => {
      const child = start(program(''))
      const closed = once(child, 'close')
      const report = await (await manage(child, { timeoutMs: 1000 })).stop()
      await closed
      expect(report.components[0].status).to.equal('forced')
      expect(cutOf(report)).to.include('1 killed program')
    })
  }

  it('fails the close of a child that exits with an error', async () => {
    const report = await (await manage(node(program('process.exit(3)')))).stop()
    expect(report.components[0].error.message).to.include('ended with code 3')
  })

  it('sends the chosen signal, and takes death by that signal for a clean end', async () => {
    const child = node(program(''))
    const report = await (await manage(child, { signal: 'SIGINT' })).stop()
    expect([report.ok, child.signalCode]).to.eql([true, 'SIGINT'])
  })

  it('lets a child finish by itself with signal: false', async () => {
    const child = node("console.log('up'); process.stdin.resume()")
    const stopped = (await manage(child, { signal: false })).stop()
    setTimeout(() => child.stdin.end(), 200)
    expect([(await stopped).ok, child.exitCode]).to.eql([true, 0])
  })

  it('is healthy until the child dies, and then fails the container', async () => {
    const child = node(SAVES)
    const { check } = adapters.childProcess().attach(child)
    const { stopped } = await manage(child)
    expect(await check()).to.equal(true)
    process.kill(child.pid, 'SIGKILL')
    expect((await stopped).ok).to.equal(false)
    expect(await check()).to.equal(false)
  })

  it('fails the container when the program does not exist', async () => {
    const child = spawn('/nonexistent/program')
    const outcome = await contain(child, adapters.childProcess()).then(
      ({ stopped }) => stopped,
      (error) => ({ ok: false, error }),
    )
    expect(outcome.ok).to.equal(false)
  })

  it('refuses an unknown signal', () => {
    expect(() => adapters.childProcess({ signal: 'TERM' })).to.throw('the name of a signal')
  })
})
