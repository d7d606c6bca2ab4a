import { expect } from 'chai'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtemp, readdir, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'

const DEMO = join(import.meta.dirname, '../../examples/orders/demo.mjs')
const FAULTY = `--import ${new URL('fixtures/faulty-orders.mjs', import.meta.url)}`

describe('npm start', function () {
  this.timeout(120_000)
  let scratch

  beforeEach(async () => (scratch = await mkdtemp(join(tmpdir(), 'winddown-demo-'))))
  afterEach(() => rm(scratch, { recursive: true }))

  async function runDemo({ env, interruptAt } = {}) {
    const child = spawn(process.execPath, [DEMO], {
      env: { ...process.env, TMPDIR: scratch, ...env },
    })
    let stdout = ''
    child.stdout.on('data', (chunk) => {
      stdout += chunk
      if (interruptAt?.test(stdout) && !child.killed) child.kill('SIGINT')
    })
    const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, 'close')])
    expect(await readdir(scratch), 'left behind').to.eql([])
    const figure = (label) => Number(new RegExp(`${label} +(\\d+)`).exec(stdout)?.[1])
    return { code, stdout, stderr, figure }
  }

  it('stops the order service under load, and finds every order', async () => {
    const { code, stdout, stderr, figure } = await runDemo()
    expect({ code, stderr }).to.eql({ code: 0, stderr: '' })
    expect(stdout).to.include('Shutdown plan: server, then shipper, then db')
    expect(stdout).to.match(
      /server +disposed .*\n.*shipper +disposed .*\n(.*waited.*\n)?.*db +disposed /,
    )
    expect(figure('Orders acknowledged')).to.be.at.least(20).and.equal(figure('Orders stored'))
    expect(figure('Receipts not sent')).to.equal(0)
    expect(stdout).to.match(/^Passed: 1 shutdown/m)
    expect(stdout.split('\n').filter((line) => line.length > 80)).to.eql([])
  })

  it('fails if an acknowledged order is missing', async () => {
    const { code, stdout, figure } = await runDemo({ env: { NODE_OPTIONS: FAULTY } })
    expect([code, figure('Orders missing')]).to.eql([1, 1])
    expect(stdout).to.include('FAILED check')
  })

  it('stops the service and cleans up when it is interrupted', async () => {
    const { code, stdout } = await runDemo({ interruptAt: /Sending SIGTERM/ })
    expect(code).to.equal(130)
    expect(stdout).not.to.include('Passed')
  })
})
