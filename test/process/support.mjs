import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { fileURLToPath } from 'node:url'
import sinon from 'sinon'

const EVENTS = [
  'SIGTERM',
  'SIGINT',
  'SIGHUP',
  'SIGUSR2',
  'SIGBREAK',
  'message',
  'exit',
  'uncaughtException',
  'beforeExit',
]

export const never = () => new Promise(() => {})
export { sleep } from '../support/parts.mjs'

export function listenerCounts() {
  const streams = [process.stdout, process.stderr].map((stream) => stream.listenerCount('error'))
  return [...EVENTS.map((event) => process.listenerCount(event)), ...streams]
}

/** Sets each test up as a user would: sinon's default clock, and a stub for `process.exit`. */
export function useFakeProcess() {
  const fake = {}
  beforeEach(() => {
    fake.clock = sinon.useFakeTimers()
    fake.exit = sinon.stub(process, 'exit')
    fake.stderr = sinon.stub(console, 'error')
    fake.log = () => fake.stderr.args.join('\n')
  })
  afterEach(() => sinon.restore())
  return fake
}

/** Starts a program from ./fixtures. `ended` resolves once it is gone and its output is read. */
export function launch(fixture, args, { flags = [], env, ipc } = {}) {
  const path = fileURLToPath(new URL(`fixtures/${fixture}.mjs`, import.meta.url))
  const child = spawn(process.execPath, [...flags, path, ...args], {
    env: { ...process.env, ...env },
    stdio: ['pipe', 'pipe', 'pipe', ...(ipc ? ['ipc'] : [])],
    timeout: 25_000,
    killSignal: 'SIGKILL',
  })
  const output = { stdout: '', stderr: '' }
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (chunk) => (output[name] += chunk))
  }
  const ended = once(child, 'close').then(([code, signal]) => ({
    ...output,
    code,
    signal,
    lines: output.stdout.split('\n').slice(0, -1),
  }))
  async function printed(text, name = 'stdout') {
    while (!output[name].includes(text)) {
      const gone = await Promise.race([once(child[name], 'data').then(() => false), ended])
      if (gone) throw new Error(`It ended without printing "${text}":\n${gone.stderr}`)
    }
    return output[name]
  }
  return { child, ended, printed }
}
