import {
  type ContainerOptions as AwilixOptions,
  type DisposeOptions as AwilixDisposeOptions,
  InjectionMode,
} from 'awilix'
import { WinddownError } from '../errors.js'
import {
  aBoolean,
  aDuration,
  aFunction,
  aLimit,
  checkFields,
  isPlainObject,
  oneOf,
  type Rule,
} from '../fields.js'
import { DEFAULT_QUIET_MS, DEFAULT_TIMEOUT_MS, type Limits } from '../lifecycle/deadline.js'
import type { StopOptions } from '../lifecycle/lifecycle.js'
import type { Logger } from '../report/logger.js'

export interface ContainerOptions extends AwilixOptions {
  /** The global deadline. Default: 30,000. */
  timeoutMs?: number
  /** The end of the deadline, kept for the levels behind a hung one. Default: a tenth of it. */
  reserveMs?: number
  /** How long to go on serving, while not ready, before the first level. Default: 0. */
  drainDelayMs?: number
  /** How long after the last request or job a timer is waited for. 0: no wait for quiet. Default: 1,000. */
  quietMs?: number
  /** How long `start()` may take, or `Infinity`. Default: 120,000. */
  startTimeoutMs?: number
  /** A pino- or console-shaped logger, or `false` for none. */
  logger?: Logger | false
}

export interface DisposeOptions extends AwilixDisposeOptions {
  /** Handed to each dispose hook, and kept in the report. */
  reason?: string
}

const aLogger: Rule = (value) =>
  value === false || ['info', 'warn', 'error'].every((level) => !aFunction(Object(value)[level]))
    ? undefined
    : 'false, or an object with info, warn and error methods'

export const CONTAINER_OPTIONS: Record<keyof ContainerOptions, Rule> = {
  timeoutMs: aDuration,
  reserveMs: aDuration,
  drainDelayMs: aDuration,
  quietMs: aDuration,
  startTimeoutMs: aLimit,
  logger: aLogger,
  injectionMode: oneOf(Object.values(InjectionMode)),
  strict: aBoolean,
  require: aFunction,
}

const DISPOSE_OPTIONS: Record<keyof DisposeOptions, Rule> = {
  reason: (value) => (typeof value === 'string' ? undefined : 'a string'),
  mode: oneOf(['CONCURRENT', 'SERIAL']),
}

export function readLimits(options: ContainerOptions): Limits {
  const { timeoutMs = DEFAULT_TIMEOUT_MS, reserveMs = timeoutMs / 10, drainDelayMs = 0 } = options
  if (drainDelayMs + reserveMs >= timeoutMs) {
    throw new WinddownError(
      'INVALID_DURATION',
      `timeoutMs (${timeoutMs}) leaves no time to close anything after drainDelayMs ` +
        `(${drainDelayMs}) and reserveMs (${reserveMs}). Raise it above their sum.`,
    )
  }
  const { quietMs = DEFAULT_QUIET_MS, startTimeoutMs = 120_000 } = options
  return { timeoutMs, reserveMs, drainDelayMs, quietMs, startTimeoutMs }
}

export function readDisposeOptions(options: DisposeOptions | undefined): StopOptions {
  // As an event listener, `dispose` is handed a signal's name or the like, and has to go ahead.
  if (typeof options === 'string') return { reason: options }
  if (!isPlainObject(options)) return { reason: 'dispose' }
  checkFields(options, DISPOSE_OPTIONS, () => 'dispose()')
  return { reason: options.reason ?? 'dispose', serial: options.mode === 'SERIAL' }
}
