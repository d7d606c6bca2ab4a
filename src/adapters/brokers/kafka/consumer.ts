import type { AttachContext, Attachment, DisposeContext } from '../../../lifecycle/adapter.js'
import {
  abandon,
  has,
  InFlight,
  type Kind,
  until,
  warnTooLate,
  wrapMethod,
} from '../../kit/index.js'
import { listCounts } from '../counts.js'
import { type Consumer, keyOf, on } from './events.js'
import { followBatches, type RunConfig, type Work, wrapHandlers } from './work.js'

/** The default `sessionTimeout`: a group drops a member that is silent for this long. */
const SILENCE_MS = 30_000

export const consumer: Kind<Consumer> = {
  label: 'a kafkajs consumer',
  recognises: (thing) => has(thing, 'run', 'commitOffsets', 'describeGroup', 'events'),
  attach,
}

/**
 * `stop()` has to wait for a safe moment. After it, kafkajs ignores `commitOffsets()`, and commits
 * the unhandled rest of a batch whose handler checks `isRunning()`.
 */
function attach(client: Consumer, context: AttachContext): Attachment {
  const isLate = isRunning(client)
  const commits = new InFlight('commit', advance)
  const uncommitted = new Set<string>()
  /** `stop()` does nothing during a join. A consumer that was attached late may be in one. */
  let phase: 'idle' | 'joining' | 'consuming' = isLate ? 'joining' : 'idle'
  let usesCommits = false
  let heardAt = performance.now()
  let crash: Error | undefined
  let held: (() => void)[] | undefined
  let stopped: Promise<void> | undefined
  let work: Work | undefined

  /** Once draining, stops the consumer at the first safe moment. */
  function advance(): void {
    if (!held || stopped || phase === 'joining' || commits.busy()) return
    if (work?.needsRunning && work.pending()) return
    abandon((stopped = client.stop()))
    for (const release of held) release()
  }

  const hooks = {
    onBegin: (key: string) => void uncommitted.add(key),
    onEnd() {
      advance()
      return held && !stopped ? new Promise<void>((release) => held!.push(release)) : undefined
    },
  }

  function noteConsuming(): void {
    const hasRestarted = stopped && crash
    phase = 'consuming'
    crash = undefined
    // Version 1 restarts itself after a crash, even if it was stopped.
    if (hasRestarted) abandon(Promise.resolve().then(() => client.disconnect()))
    advance()
  }

  if (isLate) {
    warnTooLate(context, consumer.label, 'before run()')
    work = followBatches(client, context, { ...hooks, onEnd: noteConsuming })
  }
  wrapMethod(client, 'run', (run) => async (config: RunConfig = {}) => {
    // The library refuses a second call.
    if (phase !== 'idle') return run(config)
    const wrapped = (work = wrapHandlers(config, context, hooks))
    usesCommits = config.autoCommit !== false
    phase = 'joining'
    return run(wrapped.config)
  })
  commits.countCalls(client, 'commitOffsets')

  on(client, 'FETCH_START', noteConsuming)
  on(client, 'HEARTBEAT', () => (heardAt = performance.now()))
  on(client, 'GROUP_JOIN', () => {
    heardAt = performance.now()
    uncommitted.clear()
  })
  on(client, 'COMMIT_OFFSETS', ({ topics }) => {
    usesCommits = true
    for (const { topic, partitions } of topics) {
      for (const { partition } of partitions) uncommitted.delete(keyOf({ topic, partition }))
    }
  })
  on(client, 'STOP', () => (phase = 'idle'))
  on(client, 'CRASH', ({ error, restart }) => {
    crash = error
    phase = restart && !held ? 'joining' : 'idle'
    if (!restart) context.fail(error)
    // The restart is planned just after this event, and stop() cancels it.
    if (held) queueMicrotask(() => abandon(client.stop()))
    advance()
  })

  async function drain({ signal }: DisposeContext): Promise<void> {
    held ??= []
    work?.slowDown()
    advance()
    await until(() => stopped !== undefined && !work?.pending(), signal)
  }

  function cutUncommitted(): void {
    const dropped = usesCommits && listCounts({ partition: uncommitted.size })
    if (dropped) context.cut(`the commit for ${dropped}`)
  }

  return {
    drain,

    async dispose(disposing) {
      await drain(disposing)
      // It commits, waits for its fetch and leaves the group. It hides every error.
      await stopped
      await client.disconnect()
      cutUncommitted()
    },

    force() {
      const dropped = work?.pending()
      if (dropped) context.cut(dropped)
      else cutUncommitted()
      held ??= []
      work?.slowDown()
      // If attached late, disconnect() could commit messages that were never handled.
      if (!(isLate && dropped)) abandon(client.disconnect())
    },

    busy: commits.busy,

    check() {
      if (crash) throw crash
      return phase !== 'idle' && (!!work?.pending() || performance.now() - heardAt < SILENCE_MS)
    },

    pending: () => work?.pending() ?? commits.pending() ?? 'a reply from Kafka',
  }
}

/** There is no getter for this, but `resume()` throws until `run()` has been called. */
function isRunning(client: Consumer): boolean {
  try {
    client.resume([])
    return true
  } catch {
    return false
  }
}
