import type { Writable } from 'node:stream'
import { noop } from '../lifecycle/async.js'
import type { Logger } from '../report/logger.js'

const toStderr = (line: string): void => console.error(line)

export const stderrLogger: Logger = { info: toStderr, warn: toStderr, error: toStderr }

/** Keeps a write to a closed pipe from becoming a crash. Returns a function that undoes it. */
export function ignoreClosedPipes(streams: Writable[]): () => void {
  for (const stream of streams) stream.on('error', noop)
  return () => streams.forEach((stream) => stream.off('error', noop))
}

/** Waits up to `ms` for what `process.exit` would cut off. With nothing buffered, no time passes. */
export async function flush(
  loggers: Iterable<Logger>,
  streams: Writable[],
  ms: number,
): Promise<void> {
  let timer: NodeJS.Timeout | undefined
  const timeUp = new Promise((resolve) => (timer = setTimeout(resolve, ms)))
  await Promise.race([timeUp, Promise.allSettled(Array.from(loggers, flushLogger))])
  await Promise.race([timeUp, Promise.all(streams.map(flushStream))])
  clearTimeout(timer)
}

function flushLogger(logger: Logger): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const result = logger.flush?.(() => resolve(undefined))
    if (result instanceof Promise) result.then(resolve, reject)
    else if (!logger.flush?.length) resolve(undefined)
  })
}

async function flushStream(stream: Writable): Promise<void> {
  if (stream.writableLength > 0) await new Promise((resolve) => stream.write('', resolve))
}
