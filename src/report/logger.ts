import { contain, noop } from '../lifecycle/async.js'
import { errorText, plain } from './words.js'

/** pino, console, or anything of their shape. */
export interface Logger {
  info(...args: never[]): unknown
  warn(...args: never[]): unknown
  error(...args: never[]): unknown
  /** Awaited before the process exits. It takes a callback, or returns a promise. */
  flush?(done: () => void): unknown
}

export type Level = 'info' | 'warn' | 'error'

/** One entry of the log. Its message says everything, for the loggers that get no fields. */
export interface Line {
  readonly event: string
  readonly message: string
  readonly fields?: object
  readonly error?: unknown
  /** Stands in for `fields` where a person reads the log. */
  readonly table?: string
}

/** Writes a line in the logger's own manner. A logger that fails disturbs nothing. */
export function log(logger: Logger | false, level: Level, line: Line): void {
  if (!logger) return
  const methods = logger as Record<Level, (...args: unknown[]) => unknown>
  contain(() => methods[level](...(isPino(logger) ? asFields(line) : asText(line))), noop)
}

/** winston has `child` too, but takes its message first. */
function isPino(logger: Logger): boolean {
  return 'bindings' in logger
}

function asFields({ event, message, fields, error }: Line): [object, string] {
  return [{ event, ...fields, ...(error !== undefined && { err: error }) }, plain(message)]
}

function asText({ message, error, table }: Line): [string] {
  const parts = [`winddown: ${plain(message)}`, error !== undefined && errorText(error), table]
  return [parts.filter(Boolean).join('\n')]
}
