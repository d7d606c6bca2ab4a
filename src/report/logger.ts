/** pino, console, or anything of their shape. */
export interface Logger {
  info(...args: never[]): unknown
  warn(...args: never[]): unknown
  error(...args: never[]): unknown
}
