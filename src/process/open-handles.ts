import type { ChildProcess } from 'node:child_process'
import type { Server, Socket } from 'node:net'
import { sleep } from '../lifecycle/clock.js'
import { isRunning } from '../process-table.js'
import { count, tally, times } from '../text.js'

type Handle = Partial<
  Socket &
    Pick<Server, 'listening'> &
    Pick<ChildProcess, 'pid' | 'exitCode' | 'signalCode' | 'killed'>
>

/** Node's documented list has only type names, and counts the sockets that are closing too. */
interface Internals {
  _getActiveHandles(): Handle[]
}

const HANG_UP_MS = 3
const KILL_MS = 50

/** What would keep the process alive without `process.exit`: "2 timers", "server on port 80". */
export async function openHandles(): Promise<string[]> {
  // A client that has just said goodbye, as Redis's do, leaves it to its server to hang up.
  await waitWhile(HANG_UP_MS, () => list().some((text) => text.startsWith('socket')))
  await waitWhile(KILL_MS, () => activeHandles().some((one) => one.killed && isRunning(one)))
  return list()
}

async function waitWhile(mostMs: number, holds: () => boolean): Promise<void> {
  for (let ms = 0; ms < mostMs && holds(); ms++) await sleep(1)
}

function activeHandles(): Handle[] {
  return (process as unknown as Internals)._getActiveHandles()
}

function list(): string[] {
  const timers = process.getActiveResourcesInfo().filter((type) => type === 'Timeout').length
  const open = activeHandles().filter((one) => !isStdio(one))
  const handles = tally(open.flatMap((one) => describe(one) ?? [])).map((entry) => times(...entry))
  return timers > 0 ? [count(timers, 'timer'), ...handles] : handles
}

/** The IPC channel is a bare `Pipe`. */
function isStdio(handle: Handle): boolean {
  const { fd } = handle as { fd?: number }
  return fd === 0 || fd === 1 || fd === 2 || handle.constructor.name === 'Pipe'
}

function describe(handle: Handle): string | undefined {
  if ('pid' in handle) return isRunning(handle) ? `child process ${handle.pid}` : undefined
  if ('listening' in handle) {
    const address = (handle as unknown as Server).address()
    if (!address) return undefined
    return `server on ${typeof address === 'string' ? address : `port ${address.port}`}`
  }
  if (!('remotePort' in handle)) return handle.constructor.name
  if (handle.destroyed || handle.writableEnded) return undefined
  if (!handle.remotePort) return 'socket'
  return (handle as { server?: unknown }).server
    ? `connection on port ${handle.localPort}`
    : `socket to ${handle.remoteAddress} port ${handle.remotePort}`
}
