// A PostgreSQL and a NATS server that keep their data when they are killed and started again.
import { execFileSync, spawnSync } from 'node:child_process'
import { chownSync, mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { findProgram, launch, runToEnd, untilPrinted } from '../test/stack/support/programs.mjs'
import { freePort, host } from '../test/stack/support/servers.mjs'

class Server {
  #program
  #frozen = []

  /** `spawn` starts it, and it is ready once it has printed `readyText`. */
  constructor({ url, spawn, readyText, killSignal }) {
    Object.assign(this, { url, spawn, readyText, killSignal })
  }

  /** Brings it back, whether it is frozen, dead or well. */
  async restore() {
    this.#thaw()
    if (this.#program?.isRunning()) return this
    this.#program = this.spawn()
    await untilPrinted(this.#program, this.readyText)
    return this
  }

  /** PostgreSQL serves each connection in a child process, so those are stopped too. */
  freeze() {
    const { pid } = this.#program
    process.kill(pid, 'SIGSTOP')
    const { stdout } = spawnSync('pgrep', ['-P', pid], { encoding: 'utf8' })
    this.#frozen = [pid, ...stdout.split('\n').filter(Boolean).map(Number)]
    for (const each of this.#frozen) process.kill(each, 'SIGSTOP')
  }

  async kill() {
    this.#thaw()
    this.#program.kill(this.killSignal)
    await this.#program.exited
  }

  /** The parent comes last: while it is stopped, the pids of its children stay theirs. */
  #thaw() {
    for (const pid of this.#frozen.splice(0).reverse()) process.kill(pid, 'SIGCONT')
  }
}

export async function startPostgres(parent) {
  const [port, folder] = [await freePort(), join(parent, 'postgres')]
  mkdirSync(folder)
  const options = { cwd: folder }
  // It refuses to run as root.
  if (process.getuid() === 0) {
    ;[options.uid, options.gid] = ['-u', '-g'].map((id) =>
      Number(execFileSync('id', [id, 'nobody'])),
    )
    chownSync(folder, options.uid, options.gid)
  }
  await runToEnd(findProgram('initdb'), ['-D', '.', '-U', 'soak', '-A', 'trust', '-N'], options)
  const settings = ['-D', '.', '-h', host, '-p', port, '-k', '', '-F']
  return new Server({
    url: `postgres://soak@${host}:${port}/postgres`,
    spawn: () => launch(findProgram('postgres'), settings, options),
    readyText: 'ready to accept connections',
    // Its "immediate shutdown": a crash that takes its children and its shared memory along.
    killSignal: 'SIGQUIT',
  }).restore()
}

export async function startNats(parent) {
  const port = await freePort()
  const settings = ['-a', host, '-p', port, '-js', '-sd', join(parent, 'nats')]
  return new Server({
    url: `nats://${host}:${port}`,
    spawn: () => launch(findProgram('nats-server'), settings),
    readyText: 'Server is ready',
    killSignal: 'SIGKILL',
  }).restore()
}
