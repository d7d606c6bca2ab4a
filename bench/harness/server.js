import { fork } from 'node:child_process'
import { once } from 'node:events'
import { text } from 'node:stream/consumers'
import { now } from './clock.js'
import { workloadPath } from './child.js'

/** Starts a server from workloads. It is killed after `limitMs` at the latest. */
export async function startServer(input, limitMs, workload = 'server.js') {
  const options = { silent: true, timeout: limitMs, killSignal: 'SIGKILL' }
  const child = fork(workloadPath(workload), [JSON.stringify(input)], options)
  const exited = once(child, 'exit').then(([code, signal]) => ({
    status: signal ?? code,
    at: now(),
  }))
  const [stdout, stderr] = [text(child.stdout), text(child.stderr)]

  async function nextMessage() {
    const first = await Promise.race([once(child, 'message'), exited])
    if (!Array.isArray(first)) throw new Error(`The server ended: ${await stderr}`)
    return first[0]
  }

  return {
    ...(await nextMessage()),
    pid: child.pid,
    exited,
    stdout,
    async cpuMicros() {
      child.send('cpu')
      const { user, system } = await nextMessage()
      return user + system
    },
    async kill() {
      child.kill('SIGKILL')
      await exited
    },
  }
}
