import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'
import { isListening, loopbackUrl } from './address.js'
import type { Outcome } from './client.js'
import { RehearsalError } from './error.js'
import { startLoad, type Load } from './load.js'
import type { Settings } from './options.js'
import { Program } from './program.js'
import { Recording } from './recording.js'
import type { Run } from './result.js'
import { within } from './waiting.js'
import { untilReady, warmUp } from './warm-up.js'

/** A port that is open this long after the exit belongs to a server that missed the signal. */
const ORPHAN_MS = 1000
/** Once every process is dead, only what the system has buffered can still arrive. */
const LAST_BYTES_MS = 2000
const FOREVER_MS = 2 ** 31 - 1

export type Shutdown = Omit<Run, 'ok' | 'check'>

/** Starts the service, loads it, signals it, and leaves nothing of it running. */
export async function runOnce(settings: Settings): Promise<Shutdown> {
  const { url, method, body, headers, connections, fresh, abortSignal } = settings
  const address = loopbackUrl(url)
  if (await isListening(address)) {
    throw new RehearsalError(
      `Something already listens on ${address.host}. Stop it, or give the service another port.`,
    )
  }
  abortSignal?.throwIfAborted()

  const recording = new Recording()
  const onOutcome = (outcome: Outcome): void => {
    recording.add(outcome)
    settings.onOutcome?.(outcome)
  }
  const service = await Program.launch(settings.command, settings)
  let load: Load | undefined
  try {
    // This request counts too, as the service may have stored something for it.
    onOutcome(await untilReady(service, settings))
    const traffic = { url, method, body, headers, connections, fresh, onOutcome }
    load = startLoad({ ...traffic, maxMs: FOREVER_MS })
    await warmUp(service, load, recording, settings)
    return await shutDown(service, load, recording, settings)
  } catch (error) {
    await Promise.all([service.kill(), load?.stop(0)])
    throw error instanceof RehearsalError
      ? new RehearsalError(error.message, service.output)
      : error
  }
}

async function shutDown(
  service: Program,
  load: Load,
  recording: Recording,
  { url, signal, graceMs, beforeSignal, abortSignal }: Settings,
): Promise<Shutdown> {
  const { own, others } = service.names()
  await within(FOREVER_MS, Promise.resolve(beforeSignal?.({ pid: service.pid })), abortSignal)
  const signalAt = performance.now()
  service.signal(signal)
  // What it wrote before the signal has been read after these turns.
  for (let turn = 0; turn < 3; turn++) await nextTurn()
  const repliesBefore = recording.replies

  const killed = !(await within(graceMs, service.exited, abortSignal))
  const portLeftOpen = await staysOpen(loopbackUrl(url), killed ? 0 : ORPHAN_MS)
  // Its children may still be answering. They have the rest of the grace for that.
  if (!killed && !portLeftOpen) {
    await within(signalAt + graceMs - performance.now(), load.stop(FOREVER_MS), abortSignal)
  }
  const leftBehind = killed ? [] : service.names().others
  await Promise.all([service.kill(), load.stop(LAST_BYTES_MS)])

  const exit = await service.exited
  return {
    ...recording.tally,
    exitCode: exit.code,
    exitMs: Math.max(0, Math.round(exit.at - signalAt)),
    exitSignal: exit.signal,
    signal,
    killed,
    portLeftOpen,
    launcher: others.length > 0 ? own : undefined,
    leftBehind,
    lastMs: recording.lastMs(signalAt),
    repliesAfterSignal: recording.replies - repliesBefore,
    errorReply: recording.errorReply,
    timeline: recording.timeline(signalAt),
    output: service.output,
  }
}

async function staysOpen(url: URL, forMs: number): Promise<boolean> {
  const limit = performance.now() + forMs
  while (await isListening(url)) {
    if (performance.now() >= limit) return true
    await sleep(25)
  }
  return false
}
