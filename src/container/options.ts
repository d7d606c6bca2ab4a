import { InjectionMode } from 'awilix'
import { WinddownError } from '../errors.js'
import { aBoolean, aDuration, aFunction, checkFields, oneOf, type Rule } from '../fields.js'
import { DEFAULT_QUIET_MS, DEFAULT_TIMEOUT_MS, type Limits } from '../lifecycle/deadline.js'
import type { StopOptions } from '../lifecycle/lifecycle.js'
import type { ContainerOptions, DisposeOptions } from './types.js'

const aLogger: Rule = (value) =>
  value === false || ['info', 'warn', 'error'].every((level) => !aFunction(Object(value)[level]))
    ? undefined
    : 'false, or an object with info, warn and error methods'

export const CONTAINER_OPTIONS: Record<keyof ContainerOptions, Rule> = {
  timeoutMs: aDuration,
  reserveMs: aDuration,
  drainDelayMs: aDuration,
  quietMs: aDuration,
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
  return { timeoutMs, reserveMs, drainDelayMs, quietMs: options.quietMs ?? DEFAULT_QUIET_MS }
}

export function readDisposeOptions(options: DisposeOptions | undefined): StopOptions {
  // As an event listener, `dispose` is handed a signal's name or the like, and has to go ahead.
  if (typeof options === 'string') return { reason: options }
  if (options?.constructor !== Object) return { reason: 'dispose' }
  checkFields(options, DISPOSE_OPTIONS, () => 'dispose()')
  return { reason: options.reason ?? 'dispose', serial: options.mode === 'SERIAL' }
}
