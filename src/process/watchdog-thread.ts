/**
 * What the watchdog's thread runs. It is a string, as a bundler would leave a file behind.
 *
 * Past the deadline it pings the main thread, and acts on ten pings in a row without a reply.
 * The inspector can interrupt JavaScript, so it tells where that is stuck and whether a debugger
 * has attached since. A blocked system call gives no answer.
 */
export const WATCHDOG_THREAD = `
const { parentPort, workerData } = require('node:worker_threads')
const { write } = require('node:fs')

const LOOK = '[process.getBuiltinModule("node:inspector").url(), new Error().stack]'
let deadline = Infinity
let unanswered = 0

parentPort.on('message', (leftMs) => {
  if (leftMs !== null) deadline = performance.now() + leftMs
  unanswered = 0
})

setInterval(() => {
  if (performance.now() < deadline) return
  parentPort.postMessage(null)
  if (++unanswered === 10) void kill()
}, 100)

async function kill() {
  const [debuggerUrl, stack] = (await within(500, evaluate(LOOK))) ?? []
  if (debuggerUrl || unanswered < 10) return
  const note = Buffer.from(workerData)
  const suspects = note.toString('utf8', 0, note.indexOf(0))
  const frame = stack?.split('\\n')[2]?.trim()
  const line = 'winddown: Killing the process: the event loop is blocked past the deadline, in ' +
    suspects + (frame ? ', ' + frame : '') + '\\n'
  await within(200, new Promise((resolve) => write(2, line, resolve)))
  process.kill(process.pid, 'SIGKILL')
  // Only PID 1 gets here: the kernel drops its signals to itself.
  void evaluate('process.exit(137)')
}

function evaluate(expression) {
  return new Promise((resolve) => {
    const session = new (require('node:inspector').Session)()
    session.connectToMainThread()
    session.post('Runtime.evaluate', { expression, returnByValue: true }, (_error, reply) =>
      resolve(reply?.result.value),
    )
    // An open session would hold up the exit.
    setTimeout(() => session.disconnect(), 500)
  }).catch(() => {})
}

function within(ms, work) {
  return Promise.race([work, new Promise((resolve) => setTimeout(resolve, ms))])
}
`
