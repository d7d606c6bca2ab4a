// The clients of a server that is being replaced, and the signal. They have a process of their own
// so that the harness is idle, and sees the server's exit when it happens.
import { setTimeout as sleep } from 'node:timers/promises'
import { startLoad } from 'winddown/testing'
import { now } from '../harness/clock.js'
import { Connections } from '../harness/connections.js'
import { seeded } from '../harness/statistics.js'

const { port, pid, busy, fresh = 0, idle = 0, seed } = JSON.parse(process.argv[2])
/** How long clients go on after the signal, if the server lets them. */
const PERSIST_MS = 1000
const SILENCE_MS = 1000

const idlers = await Connections.open(port, idle)
await idlers.request(idle)

function signal() {
  const signalAt = now()
  process.kill(pid, 'SIGTERM')
  return signalAt
}

async function signalUnderLoad() {
  let refusedInARow = 0
  const load = startLoad({
    url: `http://127.0.0.1:${port}`,
    connections: busy,
    fresh,
    onOutcome: ({ kind }) => (refusedInARow = kind === 'refused' ? refusedInARow + 1 : 0),
  })
  await load.warm
  await sleep(100 + seeded(seed)(20))
  const signalAt = signal()
  while (refusedInARow < busy && now() < signalAt + PERSIST_MS) await sleep(10)
  return { signalAt, ...(await load.stop()) }
}

async function signalInSilence() {
  await sleep(SILENCE_MS)
  return { signalAt: signal() }
}

// The idle sockets keep this process alive until the server has ended them.
console.log(JSON.stringify(await (busy ? signalUnderLoad() : signalInSilence())))
