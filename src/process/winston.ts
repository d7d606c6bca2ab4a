import type { Writable } from 'node:stream'
import { noop } from '../lifecycle/async.js'
import { type Call, callsInFlight } from '../lifecycle/quiet/calls.js'
import type { Logger } from '../report/logger.js'

/** With the fields of the Http transport, which offers no way to flush. */
interface Transport extends Writable {
  readonly name?: string
  readonly host?: string
  readonly path?: string
  readonly auth?: unknown
  batchInterval?: number
  readonly batchOptions?: readonly unknown[]
  readonly batchCallback?: unknown
  _doBatchRequest?(callback: unknown, auth: unknown, path: unknown): void
}

interface WinstonLogger extends Writable {
  readonly readableLength: number
  readonly transports: readonly Transport[]
}

/** The Http transport takes any status but 200 for a failure. */
const DELIVERED = /Status Code: 2\d\d$/

/** A winston logger, from the beginning of a shutdown to the exit. */
export class Winston {
  /** The transports that have lost lines since the shutdown began. */
  readonly failures = new Set<string>()
  readonly #logger: WinstonLogger
  #isFinishing = false

  static of(logger: Logger): Winston | undefined {
    const { transports, end } = logger as Partial<WinstonLogger>
    const isWinston = Array.isArray(transports) && typeof end === 'function'
    return isWinston ? new Winston(logger as unknown as WinstonLogger) : undefined
  }

  private constructor(logger: WinstonLogger) {
    this.#logger = logger
    for (const transport of logger.transports) {
      const onFailure = (error?: Error): void => {
        if (DELIVERED.test(String(error?.message))) return
        this.failures.add(`log lines for winston's ${transport.name ?? 'custom'} transport`)
      }
      transport.on('warn', onFailure).on('error', onFailure)
      stopBatching(transport)
    }
  }

  /** Whether lines are on their way. Those for a file then still have to be written. */
  get isBusy(): boolean {
    const { writableLength, readableLength, transports } = this.#logger
    return this.#isFinishing || writableLength + readableLength > 0 || transports.some(isSending)
  }

  /** Many transports send their last lines only now. A line logged later is no crash. */
  end(): void {
    if (this.#logger.writable === false) return
    this.#isFinishing = true
    this.#logger.on('error', noop).once('finish', () => (this.#isFinishing = false))
    this.#logger.end()
  }
}

/** A batch would wait 5 s for more lines. From now on it takes only those of the same moment. */
function stopBatching(transport: Transport): void {
  if (!transport._doBatchRequest) return
  transport.batchInterval = 1
  if (!transport.batchOptions?.length) return
  transport._doBatchRequest(transport.batchCallback, transport.auth, transport.path)
}

function isSending({ writableLength, batchOptions, host, path }: Transport): boolean {
  if (writableLength > 0 || batchOptions?.length) return true
  const target = `/${path?.replace(/^\//, '')}`
  const isOwn = (call: Call): boolean =>
    'host' in call && call.host === host && call.path === target
  return batchOptions !== undefined && callsInFlight().some(isOwn)
}
