import { setTimeout as sleep } from 'node:timers/promises'
import { duration } from '../report/words.js'
import { show } from '../text.js'
import { Client, type Outcome } from './client.js'
import { RehearsalError } from './error.js'
import type { Load } from './load.js'
import { nextBody, targetOf, type Settings } from './options.js'
import { describeExit, type Program } from './program.js'
import { isGood, type Recording } from './recording.js'
import { within } from './waiting.js'

/** A service may listen a moment before its routes work. Only a 503 says that it needs longer. */
const ERRORS_ALLOWED_MS = 2000
/** A short accept queue keeps some clients out for many seconds, so they are not all awaited. */
const WARM_MS = 2000

/** Sends the request until it succeeds, and returns that outcome. */
export async function untilReady(service: Program, settings: Settings): Promise<Outcome> {
  const { startMs, abortSignal } = settings
  const client = new Client(targetOf(settings), false)
  const limit = performance.now() + startMs
  let errorsLimit = Infinity
  try {
    for (;;) {
      const sending = client.send(nextBody(settings))
      const outcome = await within(Math.max(limit - performance.now(), 100), sending, abortSignal)
      if (outcome && isGood(outcome)) return outcome
      refuseIfEnded(service, 'before the URL answered')
      const now = performance.now()
      if (!outcome) throw new RehearsalError(`The URL gave no whole reply in ${duration(startMs)}.`)
      if (outcome.kind !== 'refused' && outcome.status !== 503) {
        errorsLimit = Math.min(errorsLimit, now + ERRORS_ALLOWED_MS)
      }
      if (now > limit && outcome.kind === 'refused') {
        throw new RehearsalError(`Nothing listened on the URL's port in ${duration(startMs)}.`)
      }
      if (now > Math.min(limit, errorsLimit)) {
        throw new RehearsalError(`The URL fails before any signal: ${describe(outcome)}.`)
      }
      await sleep(25)
    }
  } finally {
    client.close()
  }
}

/** Lets the load run up to a random moment, and makes sure that the service bears it. */
export async function warmUp(
  service: Program,
  load: Load,
  recording: Recording,
  { startMs, loadMs = 100 + Math.random() * 400, abortSignal }: Settings,
): Promise<void> {
  const { tally } = recording
  const servedBefore = tally.served
  const limit = performance.now() + startMs
  const isUnderWay = (): boolean => tally.served > servedBefore || !!recording.firstFailure
  do await within(WARM_MS, load.warm, abortSignal)
  while (!isUnderWay() && performance.now() < limit && (await sleep(25, true)))
  await within(loadMs, service.exited, abortSignal)

  // A crash shows in the requests a moment before it shows as an exit.
  if (recording.firstFailure) await within(100, service.exited, abortSignal)
  refuseIfEnded(service, 'under load, before any signal')
  if (recording.firstFailure) {
    const failure = describe(recording.firstFailure)
    throw new RehearsalError(
      `The URL fails under load, before any signal: ${failure}. Try fewer connections.`,
    )
  }
  if (!isUnderWay()) {
    throw new RehearsalError(`No request of the load was served in ${duration(startMs)}.`)
  }
}

function refuseIfEnded({ exit }: Program, when: string): void {
  if (exit) throw new RehearsalError(`The service ${describeExit(exit)} ${when}.`)
}

function describe({ how, reply }: Outcome): string {
  return reply ? `${how}, ${show(reply)}` : how
}
