import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'
import { aDuration, checkFields } from '../fields.js'
import { Client } from './client.js'
import { DEFAULTS, nextBody, targetOf, TRAFFIC_RULES, type TrafficOptions } from './options.js'
import { addTo, emptyTally, type Tally } from './tally.js'

export interface LoadOptions extends TrafficOptions {
  /** The load stops by itself after this long. Default: 60,000. */
  maxMs?: number
}

export interface Load {
  /** Resolves when every client has had its first outcome. */
  readonly warm: Promise<void>
  /** Sends no more, and gives open requests `waitMs` (default 10,000) before they count as lost. */
  stop(waitMs?: number): Promise<Tally>
}

/** A client that got no reply waits this long, as it would otherwise spin on a closed port. */
const RETRY_MS = 25

/** Keeps a loopback URL busy: each client sends its next request when the last one has ended. */
export function startLoad(options: LoadOptions): Load {
  checkFields(options, { ...TRAFFIC_RULES, maxMs: aDuration }, () => 'startLoad()')
  const { connections = DEFAULTS.connections, fresh = Math.floor(connections / 2) } = options
  const target = targetOf(options)
  const clients = Array.from({ length: connections }, (_, n) => new Client(target, n >= fresh))
  const tally = emptyTally()
  let stopped = false

  async function keepBusy(client: Client, markWarm: () => void): Promise<void> {
    try {
      while (!stopped) {
        const outcome = await client.send(nextBody(options))
        addTo(tally, outcome)
        options.onOutcome?.(outcome)
        markWarm()
        // Two turns have a poll between them, so a close that followed the reply is seen in time.
        await (outcome.status ? nextTurn().then(() => nextTurn()) : sleep(RETRY_MS))
      }
    } finally {
      stopped = true
      markWarm()
      client.close()
    }
  }

  const loops: Promise<void>[] = []
  const warmed = clients.map(
    (client) => new Promise<void>((markWarm) => void loops.push(keepBusy(client, markWarm))),
  )
  const ended = Promise.allSettled(loops)
  const limit = setTimeout(() => void halt(), options.maxMs ?? 60_000)

  async function halt(waitMs = 10_000): Promise<void> {
    stopped = true
    clearTimeout(limit)
    const giveUp = setTimeout(() => clients.forEach((client) => client.close()), waitMs)
    await ended
    clearTimeout(giveUp)
  }

  return {
    warm: Promise.all(warmed).then(() => {}),
    async stop(waitMs) {
      await halt(waitMs)
      // Throws what `body` or `onOutcome` threw.
      await Promise.all(loops)
      return tally
    },
  }
}
