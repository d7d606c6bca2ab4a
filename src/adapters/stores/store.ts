import type { AttachContext, Attachment } from '../../lifecycle/adapter.js'
import { count } from '../../text.js'
import { Probe, until, untilIdle } from '../kit/index.js'

/** How long something that is held open may stay unused before it counts as forgotten. */
const UNUSED_MS = 2000

export interface Work {
  /** Queries and open transactions. */
  readonly running: number
  /** Queries that wait for a connection. */
  readonly waiting: number
  /** Connections or cursors that the application holds, but is not using at this moment. */
  readonly held: number
}

/** What is particular to one database client. */
export interface Store {
  /** One entry for each of its pools. */
  work(): readonly Work[]
  /** Asks the server, for a driver that does not know. Called only when nothing is running. */
  inTransaction?(): Promise<boolean>
  /** A trivial query, which `work` must count as one. */
  ping(): PromiseLike<unknown>
  /** Called when no work is left. */
  close(signal: AbortSignal): unknown
  /** Rejects all work and closes, without waiting for the server. */
  force(): void
}

/** Lets a client's queries and transactions finish, then closes it. */
export function attachStore(store: Store, context: AttachContext): Attachment {
  const probe = new Probe()
  const total = (state: keyof Work) => store.work().reduce((sum, work) => sum + work[state], 0)
  const busy = () => total('running') + total('waiting') > probe.size

  /** Waiting for ever for something that was never released would fail every deploy. */
  async function untilReleased(signal: AbortSignal): Promise<void> {
    const limit = performance.now() + Math.min(UNUSED_MS, context.timeoutMs / 3)
    await until(() => total('held') === 0 || busy() || performance.now() > limit, signal)
  }

  return {
    busy,
    check: () => probe.follow(store.ping()),

    async dispose({ signal }) {
      if (probe.size > 0) await probe.waitBriefly()
      let held: number
      do {
        await untilIdle(busy, signal)
        held = total('held')
        await untilReleased(signal)
      } while (busy() || total('held') !== held || (await store.inTransaction?.()) || busy())
      if (held > 0) context.cut(`${describeHeld(held)}, never released`)
      // The library's close would wait for the health check.
      await (probe.size > 0 ? store.force() : store.close(signal))
    },

    force: () => store.force(),

    pending() {
      const [running, waiting, held] = [total('running'), total('waiting'), total('held')]
      const parts = [
        running > 0 && `${count(running, 'operation')} running`,
        waiting > 0 && `${waiting} waiting for a connection`,
        held > 0 && describeHeld(held),
      ]
      return parts.filter(Boolean).join(', ') || undefined
    },
  }
}

function describeHeld(held: number): string {
  return held === 1 ? '1 open connection or cursor' : `${held} open connections or cursors`
}
