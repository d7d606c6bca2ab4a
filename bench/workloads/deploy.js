// The clients of a server that is being replaced, and the signal. They have a process of their own
// so that the harness is idle, and sees the server's exit when it happens.
import { setTimeout as sleep } from 'node:timers/promises'
import { startLoad } from '../../test/support/load.mjs'
import { now } from '../harness/clock.js'
import { Connections } from '../harness/connections.js'
import { seeded } from '../harness/statistics.js'

const { port, pid, idle, seed } = JSON.parse(process.argv[2])
const PERSIST_MS = 1000

const idlers = await Connections.open(port, idle)
await idlers.request(idle)

const load = startLoad({ port, connections: 50 })
await load.warm
await sleep(100 + seeded(seed)(20))
const signalAt = now()
process.kill(pid, 'SIGTERM')
const giveUp = setTimeout(load.stop, PERSIST_MS)
const { replies, statuses, lost } = await load.done
clearTimeout(giveUp)

// The idle sockets keep this process alive until the server has ended them.
console.log(JSON.stringify({ signalAt, cut: lost.length, errors: replies - statuses[200] }))
