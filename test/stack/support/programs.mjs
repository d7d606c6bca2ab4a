import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readdirSync } from 'node:fs'
import { delimiter, join } from 'node:path'

const DEBIAN_POSTGRES = '/usr/lib/postgresql'

/** Debian keeps PostgreSQL's programs off the PATH, and HAProxy off that of ordinary users. */
function folders() {
  const versions = existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES) : []
  const postgres = versions.sort((a, b) => b - a).map((name) => join(DEBIAN_POSTGRES, name, 'bin'))
  return [...postgres, ...process.env.PATH.split(delimiter), '/usr/sbin']
}

export function findProgram(name) {
  return folders()
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path))
}

const running = new Set()

process.on('exit', () => {
  for (const child of running) {
    // SIGQUIT, unlike SIGKILL, makes PostgreSQL take its own children along.
    child.kill(child.spawnfile.endsWith('postgres') ? 'SIGQUIT' : 'SIGKILL')
    child.kill('SIGCONT')
  }
})

/** Starts a child that cannot outlive the test run, and collects what it prints in `output`. */
export function launch(path, args, { env, ...options } = {}) {
  const child = spawn(path, args, {
    ...options,
    // Coverage of a whole service is slow to write, and would delay its exit.
    env: { ...process.env, NODE_V8_COVERAGE: '', ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  })
  const program = {
    pid: child.pid,
    output: '',
    kill: (signal) => child.kill(signal),
    isRunning: () => running.has(child),
    /** The exit code, or the name of the signal that ended it. */
    exited: once(child, 'close').then(([code, signal]) => {
      running.delete(child)
      return code ?? signal
    }),
  }
  running.add(child)
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => (program.output += text))
  }
  return program
}

export async function runToEnd(path, args, options) {
  const program = launch(path, args, options)
  if ((await program.exited) !== 0) throw new Error(`${path} failed:\n${program.output}`)
  return program.output
}

/** Polls until `check` gives something truthy, and returns that. */
export async function eventually(check, timeoutMs = 20_000) {
  const deadline = performance.now() + timeoutMs
  for (;;) {
    const result = await check()
    if (result) return result
    if (performance.now() > deadline) throw new Error(`Still not true: ${check}`)
    await new Promise((resolve) => setTimeout(resolve, 10))
  }
}

export function untilPrinted(program, text) {
  return eventually(() => {
    if (program.output.includes(text)) return true
    if (!program.isRunning()) throw new Error(`Ended before "${text}":\n${program.output}`)
  }, 60_000)
}
