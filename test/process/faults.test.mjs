import { once } from 'node:events'
import { expect } from 'chai'
import { launch, sleep } from './support.mjs'

const outcomeOf = (...args) => launch('faults', args).ended

async function ready(args, options) {
  const program = launch('faults', [args].flat(), options)
  await program.printed('ready')
  return program
}

async function terminate(args, { signal = 'SIGTERM', ...options } = {}) {
  const { child, ended } = await ready(args, options)
  child.kill(signal)
  return ended
}

describe('a real process', () => {
  describe('on a signal', () => {
    for (const scenario of ['clean', 'oneCall']) {
      for (const signal of ['SIGTERM', 'SIGINT']) {
        it(`closes and exits 0 (${scenario}, ${signal})`, async () => {
          const { code, lines, stderr } = await terminate(scenario, { signal })
          expect([code, lines]).to.eql([0, ['ready', 'db closed']])
          expect(stderr).to.match(new RegExp(`Shutdown \\(${signal}\\): clean, .*\\n$`))
        })
      }
    }

    for (const [scenario, status] of [
      ['failing', 'failed'],
      ['hanging', 'timed-out'],
    ]) {
      it(`exits 1 and names a hook that ${status}`, async () => {
        const { code, lines, stderr } = await terminate(scenario)
        expect([code, lines]).to.eql([1, ['ready', 'db closed']])
        expect(stderr).to.include(`not clean: 'api' ${status}`)
      })
    }

    it('logs and ignores further signals', async () => {
      const { child, printed, ended } = await ready('gated')
      child.kill('SIGTERM')
      await printed('Shutting down', 'stderr')
      child.kill('SIGINT')
      await printed('Ignored SIGINT', 'stderr')
      child.kill('SIGHUP')
      expect(await ended).to.deep.include({ code: 0, lines: ['ready', 'db closed'] })
    })

    it('lists what is still open, and exits 0 all the same', async () => {
      const { code, stderr } = await terminate('leak')
      const open = /Still open: (.*)/.exec(stderr)[1].replace(/\d{3,}(?!\.)/g, 'N')
      expect(open.split(', ')).to.include.members([
        '1 timer',
        'server on port N',
        'socket to 127.0.0.1 port N (2 of them)',
        'connection on port N (2 of them)',
        'FSWatcher',
      ])
      expect(open).to.include('child process')
      expect(code).to.equal(0)
    })
  })

  it('closes what it has when nothing is left to keep it running', async () => {
    const { code, lines, stderr } = await outcomeOf('idle')
    expect([code, lines]).to.eql([0, ['db closed']])
    expect(stderr).to.include('Shutting down (nothing left to do)')
  })

  describe('in start-up', () => {
    it('exits 1 if a component fails', async () => {
      const { code, lines, stderr } = await outcomeOf('startFails')
      expect([code, lines]).to.eql([1, ['db closed']])
      expect(stderr).to.include("'bad' failed to start").and.include('at Object.crash')
    })

    it('exits 0 if a signal cuts it short', async () => {
      const outcome = await terminate('startIsSlow')
      expect(outcome).to.deep.include({ code: 0, lines: ['ready', 'db closed'] })
    })

    it('exits 1 if it waits on nothing', async () => {
      const { code, stderr } = await outcomeOf('startStalls')
      expect(code).to.equal(1)
      expect(stderr).to.include("create of 'a'")
    })
  })

  describe('in a crash', () => {
    for (const scenario of ['crash', 'crashQuietly', 'rejection', 'ownHandler']) {
      it(`logs the stack, closes and exits 1 (${scenario})`, async () => {
        const { code, lines, stderr } = await outcomeOf(scenario)
        expect([code, lines]).to.eql([1, ['db closed']])
        expect(stderr).to.match(/Uncaught exception\n {2}Error: boom\n +at .*crash/)
      })
    }

    it('finishes a shutdown that is under way', async () => {
      const outcome = await terminate('crashInShutdown')
      expect(outcome).to.deep.include({ code: 1, lines: ['ready', 'db closed'] })
    })

    it('leaves it to Node with onCrash: false', async () => {
      expect(await outcomeOf('crashUnhandled')).to.deep.include({ code: 1, lines: [] })
    })

    it("respects the application's policy on rejections", async () => {
      expect((await terminate('ownRejectionPolicy')).code).to.equal(0)
    })
  })

  describe('its output', () => {
    it('brings 20,000 lines through a slow pipe', async () => {
      const { child, ended } = await ready('shout')
      child.stdout.pause().on('data', () => {
        child.stdout.pause()
        setTimeout(() => child.stdout.resume(), 30)
      })
      child.kill('SIGTERM')
      await sleep(500)
      child.stdout.resume()
      const { code, lines } = await ended
      expect([code, lines.length, lines.at(-1)]).to.eql([0, 20_002, 'db closed'])
    })

    it('does not wait for ever on a pipe that nobody reads', async () => {
      const { child, ended } = await ready('shoutBriefly')
      child.stdout.pause()
      child.kill('SIGTERM')
      await once(child, 'exit')
      child.stdout.resume()
      expect((await ended).signal).to.equal(null)
    })

    it("flushes pino's transport", async () => {
      const { code, stdout } = await terminate('pino')
      expect(stdout.match(/"msg":"line"/g)).to.have.length(5000)
      expect(stdout).to.include('"event":"stopped"')
      expect(code).to.equal(0)
    })

    it('is unmoved by closed pipes', async () => {
      const { child, ended } = await ready('closedPipe')
      await Promise.all([child.stdout, child.stderr].map((pipe) => once(pipe.destroy(), 'close')))
      child.kill('SIGTERM')
      expect((await ended).code).to.equal(0)
    })

    it('is unmoved by a logger and a listener that throw', async () => {
      const outcome = await terminate('throwingLogger')
      expect(outcome).to.deep.include({ code: 0, lines: ['ready', 'db closed'] })
    })
  })

  describe('its watchdog', () => {
    for (const [scenario, culprit] of [
      ['spin', /in dispose of 'api', at spin .*faults\.mjs/],
      ['spinLater', /in dispose of 'api', at spin .*faults\.mjs/],
      ['systemCall', /in dispose of 'api'\n/],
      ['spinInMain', /in main, at spin/],
    ]) {
      it(`names what blocks the loop, and kills the process (${scenario})`, async () => {
        const { signal, stderr } = await terminate(scenario)
        expect(signal).to.equal('SIGKILL')
        expect(stderr).to.match(culprit)
      })
    }

    it('spares a block that ends before the deadline', async () => {
      expect((await terminate('blockInTime')).code).to.equal(0)
    })

    it('spares a process under a debugger', async () => {
      const { signal, lines } = await terminate('blockAWhile', { flags: ['--inspect=127.0.0.1:0'] })
      expect([signal, lines]).to.eql([null, ['ready', 'db closed']])
    })

    it('spares one whose debugger came during the shutdown', async () => {
      expect((await terminate('attachDebugger')).signal).to.equal(null)
    })

    for (const clock of ['real', 'sinon', 'node:test']) {
      it(`spares a test with a stubbed exit and a ${clock} clock`, async () => {
        expect((await outcomeOf('stubbedExit', clock)).code).to.equal(0)
      })
    }

    it('says so and goes on where threads are not allowed', async () => {
      const flag = process.allowedNodeEnvironmentFlags.has('--permission') ? '' : 'experimental-'
      const flags = [`--${flag}permission`, '--allow-fs-read=*']
      const { code, stderr } = await terminate('clean', { flags, env: { NODE_V8_COVERAGE: '' } })
      expect(stderr).to.include('The watchdog is not running')
      expect(code).to.equal(0)
    })
  })

  describe('with a main', () => {
    it('exits 0 when it has finished', async () => {
      expect(await outcomeOf('main')).to.deep.include({
        code: 0,
        lines: ['main ended', 'db closed'],
      })
    })

    for (const [scenario, text] of [
      ['mainThrows', 'Error: boom'],
      ['mainStalls', 'Nothing is left that could end main'],
    ]) {
      it(`exits 1 and says why (${scenario})`, async () => {
        const { code, stderr } = await outcomeOf(scenario)
        expect(code).to.equal(1)
        expect(stderr).to.include(text)
      })
    }

    for (const [ending, signal, code] of [
      ['returns', 'SIGTERM', 143],
      ['throws', 'SIGINT', 130],
    ]) {
      it(`exits ${code} on ${signal}, and closes the database after main ${ending}`, async () => {
        const outcome = await terminate(['migration', ending], { signal })
        expect(outcome).to.deep.include({ code, lines: ['ready', 'main ended', 'db closed'] })
        expect(outcome.stderr).to.not.include('main failed')
      })
    }
  })

  describe('with two containers', () => {
    const BOTH = ['ready', 'db closed', 'slow closed', 'db closed']

    it('waits for both, and exits with the worse code', async () => {
      const { code, lines } = await terminate(['two', 'fails'])
      expect(lines).to.have.members(BOTH)
      expect(code).to.equal(1)
    })

    it('closes the other when one is shut down by its handle', async () => {
      expect(await outcomeOf('two', 'handle')).to.deep.include({ code: 0, lines: BOTH })
    })
  })
})
