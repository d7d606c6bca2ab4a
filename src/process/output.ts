import type { Writable } from 'node:stream'
import { scheduler } from 'node:timers/promises'
import { noop } from '../lifecycle/async.js'
import { after, isClockFake, sleep } from '../lifecycle/clock.js'
import { callsInFlight } from '../lifecycle/quiet/calls.js'
import type { Outcome } from '../lifecycle/quiet/quiet.js'
import { activeResources } from '../lifecycle/quiet/file-jobs.js'
import { isFileOperation } from '../lifecycle/quiet/requests.js'
import type { Logger } from '../report/logger.js'
import { Winston } from './winston.js'

const toStderr = (line: string): void => console.error(line)

export const stderrLogger: Logger = { info: toStderr, warn: toStderr, error: toStderr }

/** A stream begins its next write a turn or two after the last has ended. */
const IDLE_TURNS = 3
const LAST_CALLS_MS = 2000
/** A quicker flush gets no row in the waterfall. */
const SLOW_MS = 50

const LOG_LINES = 'log lines'

/** Everything that `process.exit` would cut off: loggers, stdout and stderr, and file writes. */
export class Output {
  readonly loggers = new Set<Logger>()
  readonly #winstons: Winston[] = []
  readonly #streams = Object.entries({ stdout: process.stdout, stderr: process.stderr })
  /** A fake clock stops streams, and what a test runner has yet to print must not move the exit. */
  readonly #isReal = !isClockFake()

  /** From now on, a write to a closed pipe is no crash. */
  constructor() {
    for (const [, stream] of this.#streams) stream.on('error', noop)
  }

  release(): void {
    for (const [, stream] of this.#streams) stream.off('error', noop)
  }

  add(logger: Logger): void {
    if (this.loggers.has(logger)) return
    this.loggers.add(logger)
    const winston = this.#isReal && Winston.of(logger)
    if (winston) this.#winstons.push(winston)
  }

  /** Waits up to `ms`, and says what has not got out. */
  async flush(ms: number): Promise<Outcome> {
    const endAt = performance.now() + ms
    const left = (await flushLoggers(this.loggers, ms)) ? [] : [LOG_LINES]
    if (this.#isReal) left.push(...(await whileAny(() => this.#unwritten(), endAt)))
    left.push(...this.#winstons.flatMap(({ failures }) => [...failures]))
    const isSlow = performance.now() - (endAt - ms) >= SLOW_MS
    return {
      seen: isSlow ? ['output'] : [],
      left: Array.from(new Set(left), (what) => `${what} that could not be flushed`),
    }
  }

  /** Ends the winston loggers, and waits up to `ms` for what their transports then write or send. */
  async end(ms: number): Promise<void> {
    if (this.#winstons.length === 0) return
    const startedAt = performance.now()
    const earlier = new Set(callsInFlight())
    for (const winston of this.#winstons) winston.end()
    await whileAny(() => this.#unwritten(), startedAt + ms)
    const sent = (): unknown[] => callsInFlight().filter((call) => !earlier.has(call))
    await whileAny(sent, startedAt + Math.min(ms, LAST_CALLS_MS))
  }

  #unwritten(): string[] {
    const streams = this.#streams.filter(([, stream]) => isBacklogged(stream))
    return [
      ...(this.#winstons.some(({ isBusy }) => isBusy) ? [LOG_LINES] : []),
      ...(activeResources().some(isFileOperation) ? ['file writes'] : []),
      ...streams.map(([name]) => `output to ${name}`),
    ]
  }
}

function isBacklogged(stream: Writable): boolean {
  return stream.writableLength > 0 && !stream.destroyed && !stream.errored
}

/** Polls until `list` stays empty, or until `endAt`. Returns what it gave last. */
async function whileAny<T>(list: () => T[], endAt: number): Promise<T[]> {
  for (let idle = 0; ;) {
    const items = list()
    idle = items.length > 0 ? 0 : idle + 1
    if (idle === IDLE_TURNS || (idle === 0 && performance.now() >= endAt)) return items
    await (idle > 0 ? scheduler.yield() : sleep(1))
  }
}

/** Whether each flush succeeded in time. One that fails does not end the wait for the others. */
function flushLoggers(loggers: Iterable<Logger>, ms: number): Promise<boolean> {
  return new Promise((resolve) => {
    const cancel = after(ms, () => resolve(false))
    void Promise.allSettled(Array.from(loggers, flushLogger)).then((results) => {
      cancel()
      resolve(results.every(({ status }) => status === 'fulfilled'))
    })
  })
}

function flushLogger(logger: Logger): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const result = logger.flush?.(() => resolve(undefined))
    if (result instanceof Promise) result.then(resolve, reject)
    else if (!logger.flush?.length) resolve(undefined)
  })
}
