import { expect } from 'chai'
import { eventually } from '../stack/support/programs.mjs'
import { service, useStage } from './support.mjs'

describe('the winddown command', () => {
  const stage = useStage()
  const QUICK = ['--runs', '1', '--connections', '4', '--fresh', '0']
  const rehearse = (kind, ...flags) =>
    stage.cli('rehearse', '--url', stage.url, ...QUICK, ...flags, '--', ...service(kind))

  it('sends what its flags say, and exits 0 for a good service', async () => {
    const request = ['--method', 'post', '--body', '{"é":1}']
    const headers = ['--header', 'Tag: a:b', '--header', 'tag: c']
    const check = ['--check', 'test "$(wc -l < "$STORE")" -eq "$WINDDOWN_SERVED"']
    const flags = [...request, ...headers, ...check, '--signal', 'int']
    const { code, stdout, stderr } = await rehearse('echoes', ...flags)
    expect({ code, stderr }, stdout).to.eql({ code: 0, stderr: '' })
    expect(stdout).to.match(/^Rehearsing 1 shutdown with 4 clients on POST/)
    expect(stdout).to.match(/ ok\n[^]*SIGINT[^]*\nPassed: 1 shutdown, [\d,]+ requests served/)
    expect([...new Set(stage.lines(stage.env.STORE))]).to.eql(['POST,application/json,8,a:b, c'])
  })

  it('prints only JSON with --json, and exits 1 when the check fails', async () => {
    const { code, stdout, stderr } = await rehearse('good', '--json', '--check', 'echo gone; false')
    const { ok, runs } = JSON.parse(stdout)
    expect({ code, stderr, ok }).to.eql({ code: 1, stderr: '', ok: false })
    expect(runs[0]).to.include.keys('served', 'refused', 'exitMs')
    expect(runs[0]).to.deep.include({
      lost: 0,
      exitCode: 0,
      check: { ok: false, output: ['gone'] },
    })
  })

  it("exits 2 with the reason and the service's last lines if it cannot rehearse", async () => {
    const args = ['rehearse', '--json', '--url', stage.url, '--', 'sh', '-c', 'echo no config']
    const { code, stdout, stderr } = await stage.cli(...args)
    expect(code).to.equal(2)
    expect(stderr).to.match(/^Could not rehearse\. The service exited[^]* {2}\| no config\n$/)
    expect(JSON.parse(stdout)).to.deep.include({ ok: false, runs: [] })
  })

  it('explains itself, and each misuse', async () => {
    const url = ['--url', stage.url]
    const MISUSES = [
      [[], /only command/],
      [['rehearse', ...url, 'node', 'main.js'], /after "--"/],
      [['rehearse', '--', 'true'], /--url/],
      [['rehearse', '--uri', 'x'], /Unknown option '--uri'\. See/],
      [['rehearse', ...url, '--runs', '1e3', '--', 'true'], /--runs must be a whole number/],
      [['rehearse', ...url, '--header', 'tag', '--', 'true'], /--header must be like/],
    ]
    const [help, ...results] = await Promise.all(
      [['--help'], ...MISUSES.map(([args]) => args)].map((args) => stage.cli(...args)),
    )
    expect(help.code).to.equal(0)
    expect(help.stdout).to.include('--grace-ms').and.not.match(/.{81}/)
    results.forEach(({ code, stderr }, n) => {
      expect(code).to.equal(2)
      expect(stderr.replaceAll('\n', ' ')).to.match(MISUSES[n][1])
    })
  })

  it('leaves no process behind on Ctrl-C', async function () {
    if (process.platform !== 'linux') this.skip()
    const running = rehearse('has-helpers', '--runs', '1000')
    await eventually(() => stage.lines(stage.env.STORE).length > 0)
    running.kill('SIGINT')
    expect([(await running).code, stage.survivors()]).to.eql([130, []])
  })
})
