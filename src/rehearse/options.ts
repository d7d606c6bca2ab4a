import { validateHeaderName, validateHeaderValue } from 'node:http'
import { constants } from 'node:os'
import { aDuration, aFunction, anything, isPlainObject, type Rule } from '../fields.js'
import { loopbackUrl } from './address.js'
import type { Body, Outcome, Target } from './client.js'
import { RehearsalError } from './error.js'
import type { Run } from './result.js'

export interface TrafficOptions {
  /** An `http://` URL on 127.0.0.1, [::1] or localhost. */
  url: string | URL
  /** Default: GET. */
  method?: string
  /** A function is called for each request. A string of JSON sets the content type too. */
  body?: Body | (() => Body)
  headers?: Record<string, string | string[]>
  /** How many clients send at once. Default: 50. */
  connections?: number
  /** How many of them open a fresh connection for each request. Default: half. */
  fresh?: number
  /** Called once for each request. */
  onOutcome?: (outcome: Outcome) => void
}

export interface RehearseOptions extends TrafficOptions {
  /** The program and its arguments. No shell is put in between. */
  command: readonly string[]
  cwd?: string
  /** Added to this process's environment, for the service and the check. */
  env?: Record<string, string | undefined>
  /** Default: 5. */
  runs?: number
  /** Default: SIGTERM. */
  signal?: NodeJS.Signals
  /** From the signal to SIGKILL. Default: 30,000. */
  graceMs?: number
  /** The limit on the service's start, and on a check command. Default: 30,000. */
  startMs?: number
  /** How long the full load lasts before the signal. Default: 100 to 500, at random. */
  loadMs?: number
  /** Awaited under load, just before the signal. It may break things on purpose. */
  beforeSignal?: (service: { pid: number }) => unknown
  /** Runs after each exit. A shell command must exit 0; a function must not throw or return false. */
  check?: string | ((counts: CheckCounts) => unknown)
  /** Called as each run ends. */
  onRun?: (run: Run) => void
  /** Kills the service and rejects. */
  abortSignal?: AbortSignal
}

export interface CheckCounts {
  /** Counted from 1. */
  readonly run: number
  /** This run's 2xx replies. */
  readonly served: number
  /** The 2xx replies of all runs so far. */
  readonly servedTotal: number
}

export const DEFAULTS = {
  method: 'GET',
  connections: 50,
  runs: 5,
  signal: 'SIGTERM',
  graceMs: 30_000,
  startMs: 30_000,
} as const

export type Settings = RehearseOptions & Required<Pick<RehearseOptions, keyof typeof DEFAULTS>>

export function withDefaults(options: RehearseOptions): Settings {
  const given = Object.entries(options).filter(([, value]) => value !== undefined)
  return { ...DEFAULTS, ...Object.fromEntries(given) } as Settings
}

const rule =
  (expected: string, accepts: (value: unknown) => boolean): Rule =>
  (value) =>
    accepts(value) ? undefined : expected

const isText = (value: unknown): value is string => typeof value === 'string' && value !== ''
const isFunction = (value: unknown): boolean => typeof value === 'function'
/** Unlike `isPlainObject`, this admits `process.env`. */
const isRecord = (value: unknown): boolean => Object(value) === value && !Array.isArray(value)

const aWholeNumber = (least: number, most: number): Rule =>
  rule(
    `a whole number from ${least} to ${most}`,
    (value) => Number.isInteger(value) && Number(value) >= least && Number(value) <= most,
  )

export const TRAFFIC_RULES = {
  url: anything,
  method: rule('an HTTP method', (value) => isText(value) && /^(?!connect$)[a-z-]+$/i.test(value)),
  body: rule(
    'a string, bytes or a function',
    (value) => typeof value === 'string' || value instanceof Uint8Array || isFunction(value),
  ),
  headers: rule('a plain object', isPlainObject),
  connections: aWholeNumber(1, 10_000),
  fresh: aWholeNumber(0, 10_000),
  onOutcome: aFunction,
}

export const RULES = {
  ...TRAFFIC_RULES,
  command: rule(
    'an array of a program and its arguments',
    (value) =>
      Array.isArray(value) && isText(value[0]) && value.every((word) => typeof word === 'string'),
  ),
  cwd: rule('a path', isText),
  env: rule('an object', isRecord),
  runs: aWholeNumber(1, 100_000),
  signal: rule(
    'the name of a signal, such as SIGTERM',
    (value) => isText(value) && Object.hasOwn(constants.signals, value),
  ),
  graceMs: aDuration,
  startMs: aDuration,
  loadMs: aDuration,
  beforeSignal: aFunction,
  check: rule('a shell command or a function', (value) => isText(value) || isFunction(value)),
  onRun: aFunction,
  abortSignal: rule('an AbortSignal', (value) => value instanceof AbortSignal),
} satisfies Record<keyof RehearseOptions, Rule>

export function targetOf(options: TrafficOptions): Target {
  const { url, method = DEFAULTS.method, body, connections = DEFAULTS.connections } = options
  if ((options.fresh ?? 0) > connections) {
    throw new RehearsalError(
      `Only ${connections} connections can be fresh, as that is all of them.`,
    )
  }
  // Of two names that differ only in case, Node sends the later.
  const headers = {
    ...(isJson(body) && { 'content-type': 'application/json' }),
    ...options.headers,
  }
  try {
    for (const [name, value] of Object.entries(headers)) {
      validateHeaderName(name)
      validateHeaderValue(name, value as string)
    }
  } catch (error) {
    throw new RehearsalError(`${(error as Error).message}.`)
  }
  return { url: loopbackUrl(url), method: method.toUpperCase(), headers }
}

export function nextBody({ body }: TrafficOptions): Body | undefined {
  return typeof body === 'function' ? body() : body
}

function isJson(body: unknown): boolean {
  try {
    return typeof body === 'string' && typeof JSON.parse(body) === 'object'
  } catch {
    return false
  }
}
