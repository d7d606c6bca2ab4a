import { once } from 'node:events'
import { mkdtemp, readFile, rm } from 'node:fs/promises'
import { createServer } from 'node:http'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { expect } from 'chai'
import { launch } from './support.mjs'

/** `npm test` takes turns between the two ways in. `WAY=run` or `WAY=oneCall` picks one for all. */
let turn = 0
const nextWay = () => process.env.WAY ?? ['run', 'oneCall'][turn++ % 2]

async function ready(args, options) {
  const program = launch('endings', [args].flat(), { env: { WAY: nextWay() }, ...options })
  await program.printed('ready')
  return program
}

async function end(args, signal = 'SIGTERM') {
  const { child, ended } = await ready(args)
  child.kill(signal)
  return ended
}

function expectClean({ code, lines, stderr }, reason) {
  expect([code, lines.at(-1)], stderr).to.eql([0, 'db closed'])
  expect(stderr).to.include(`Shutdown (${reason}): clean`)
}

describe('the end of a real process', () => {
  describe('by what would otherwise kill it', () => {
    for (const signal of ['SIGHUP', 'SIGUSR2']) {
      it(`is a shutdown on ${signal}`, async () => expectClean(await end('plain', signal), signal))
    }

    it('leaves a signal to the listener that the application has for it', async () => {
      const { child, printed, ended } = await ready('reload')
      child.kill('SIGHUP')
      await printed('reloaded')
      child.kill('SIGTERM')
      expectClean(await ended, 'SIGTERM')
    })

    it("does not take signal-exit's listener for one", async () => {
      expectClean(await end('signalExit', 'SIGHUP'), 'SIGHUP')
    })

    it('is left to Node if the signals are given', async () => {
      expect((await end('ownSignals', 'SIGHUP')).signal).to.equal('SIGHUP')
    })

    it("is a shutdown on PM2's message, and early messages still reach a late listener", async () => {
      const { child, printed, ended } = await ready('lateMessages', { ipc: true })
      await new Promise((resolve) => child.send('early', resolve))
      child.stdin.write('listen')
      await printed('got early')
      child.send('shutdown')
      expectClean(await ended, 'PM2')
    })

    it('is not put off by listening for that message', async () => {
      const { stderr } = await launch('endings', ['idle'], { ipc: true }).ended
      expect(stderr).to.include('Shutdown (nothing left to do): clean')
    })

    for (const how of ['disconnect', 'orphan']) {
      it(`is a shutdown for a cluster worker (${how})`, async () => {
        const { printed, ended } = await ready(['cluster', how])
        const [, port] = /port (\d+)/.exec(await printed('port'))
        expect(await (await fetch(`http://127.0.0.1:${port}/`)).text()).to.equal('served')
        const { lines, stderr } = await ended
        expect(stderr).to.include('Shutdown (disconnect): clean')
        expect(lines.slice(2)).to.eql([
          'db closed',
          ...(how === 'orphan' ? [] : ['worker exited 0']),
        ])
      })
    }
  })

  describe('beside other listeners', () => {
    it('names them', async () => {
      const outcome = await end('rival')
      expectClean(outcome, 'SIGTERM')
      expect(outcome.stderr).to.match(/SIGTERM has other listeners.*closeBrowser at .*endings.mjs:/)
    })

    for (const [args, code, open] of [
      [['rival', '0'], 1, 'server, pool'],
      [['rival', '130'], 130, 'server, pool'],
      [['rivalLater'], 1, 'pool'],
    ]) {
      it(`exits ${code} and says what was open if one exits (${args.join(' ')})`, async () => {
        const outcome = await end(args)
        const line = `in mid-shutdown, by way of .*endings.mjs:.* Not closed: ${open}\n`
        expect(outcome.stderr).to.match(new RegExp(line))
        expect(outcome.code).to.equal(code)
      })
    }
  })

  it('lists no child that a signal has ended as still open', async () => {
    expect((await end('killedChildren')).stderr).not.to.include('child process')
  })

  it('has forced the last level and logged the table before a kill at the deadline', async () => {
    const { child, printed, ended } = await ready('hungLast')
    child.kill('SIGTERM')
    await printed('legacy     timed-out', 'stderr')
    child.kill('SIGKILL')
    const { lines, stderr } = await ended
    expect(lines).to.include('forced')
    expect(stderr).to.match(/before the deadline, still waiting for .*legacy\nlevel/)
  })

  describe('and its last lines', () => {
    function expectAll(log) {
      expect(new Set(log.match(/line \d+/g)).size).to.equal(500)
      expect(log).to.include('Shutdown (SIGTERM): clean')
    }

    async function writtenBy(scenario) {
      const folder = await mkdtemp(join(tmpdir(), 'winddown-'))
      try {
        expect((await end([scenario, join(folder, 'log')])).code).to.equal(0)
        return await readFile(join(folder, 'log'), 'utf8')
      } finally {
        await rm(folder, { recursive: true })
      }
    }

    async function sentBy(scenario, status) {
      let log = ''
      const collector = createServer((request, response) => {
        void text(request).then((body) => {
          log += body
          response.writeHead(status).end()
        })
      })
      await once(collector.listen(0, '127.0.0.1'), 'listening')
      const outcome = await end([scenario, collector.address().port]).finally(() =>
        collector.close(),
      )
      return { log, ...outcome }
    }

    for (const scenario of ['winstonFile', 'winstonChild', 'winstonClose', 'pinoStream']) {
      it(`reach the file (${scenario})`, async () => expectAll(await writtenBy(scenario)))
    }

    for (const [scenario, status] of [
      ['winstonBatch', 200],
      ['winstonHttp', 204],
    ]) {
      it(`reach the collector (${scenario})`, async () => {
        expectAll((await sentBy(scenario, status)).log)
      })
    }

    it('include file writes that no logger made', async () => {
      expect(await writtenBy('fileWrites')).to.include('line 99\n')
    })

    it('are listed as cut if the collector refuses them', async () => {
      const { code, stdout } = await sentBy('winstonRefused', 503)
      expect(stdout).to.match(/"warn".*Cut: log lines for winston's http transport/)
      expect([code, stdout.includes('clean')]).to.eql([0, false])
    })

    it('are listed as cut if the flush never ends', async () => {
      const { code, stdout, stderr } = await end('stuckLogger')
      expect(stderr).to.include('Cut: log lines that could not be flushed')
      expect([code, (stdout + stderr).includes('clean')]).to.eql([0, false])
    })
  })
})
