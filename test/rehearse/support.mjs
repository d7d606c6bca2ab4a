import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { rehearse } from 'winddown/testing'
import { eventually } from '../stack/support/programs.mjs'
import { freePort } from '../stack/support/servers.mjs'

export const CLI = join(import.meta.dirname, '../../dist/rehearse/cli.js')
export const fixture = (name) => join(import.meta.dirname, 'fixtures', name)
export const service = (kind) => [process.execPath, fixture('service.mjs'), kind]

/** Gives each test a port and a folder, and the means to rehearse a fixture with them. */
export function useStage() {
  const stage = {
    lines: (file) => (existsSync(file) ? readFileSync(file, 'utf8').trim().split('\n') : []),
    /** Of the processes that the fixture reported, those that still run. */
    survivors: () => stage.lines(stage.env.PIDS).filter(isRunning),

    /** Keep-alive clients only, as Node's own `close()` resets fresh connections now and then. */
    rehearse(command, options) {
      const { url, env } = stage
      return rehearse({
        url,
        env,
        command,
        runs: 1,
        connections: 4,
        fresh: 0,
        loadMs: 5,
        ...options,
      })
    },

    /** The same, and sure to have a request open on each connection at the signal. */
    interrupt(kind, options) {
      const held = () => stage.lines(stage.env.STORE).filter((line) => line === 'holding')
      async function beforeSignal({ pid }) {
        process.kill(pid, 'SIGUSR2')
        await eventually(() => held().length === 4)
      }
      return stage.rehearse(service(kind), { beforeSignal, ...options })
    },

    cli(...args) {
      const child = spawn(process.execPath, [CLI, ...args], {
        env: { ...process.env, ...stage.env },
      })
      const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')])
      return Object.assign(
        ended.then(([stdout, stderr, [code]]) => ({ stdout, stderr, code })),
        { kill: (signal) => child.kill(signal) },
      )
    },
  }
  beforeEach(async () => {
    stage.folder = mkdtempSync(join(tmpdir(), 'winddown-rehearse-'))
    const PORT = String(await freePort())
    stage.url = `http://127.0.0.1:${PORT}/`
    const [PIDS, STORE] = ['pids', 'store'].map((name) => join(stage.folder, name))
    stage.env = { PORT, PIDS, STORE }
  })
  afterEach(() => rmSync(stage.folder, { recursive: true }))
  return stage
}

/** A dead process that nobody has collected yet still has a pid. */
function isRunning(pid) {
  try {
    process.kill(Number(pid), 0)
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'))
  } catch {
    return false
  }
}

/** A TCP server for the length of `use`, which gets its URL. */
export async function withTcpServer(onSocket, use) {
  const server = createServer((socket) => onSocket(socket.on('error', () => {})))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  try {
    return await use(`http://127.0.0.1:${server.address().port}/`, server)
  } finally {
    server.close()
  }
}

export const failureOf = (promise) =>
  promise.then(
    () => Promise.reject(new Error('It did not fail')),
    (error) => error,
  )

export const codesOf = ({ causes }) => causes.map(({ code }) => code)
