import type { AddressInfo, Socket } from 'node:net'
import { noop } from '../../../lifecycle/async.js'
import type { ListeningHandle, NodeServer } from './internals.js'

const NODE_BACKLOG = 511
/** Linux queues one connection more than the backlog. With 0, it would log a SYN flood. */
const SMALL_BACKLOG = 1

/** Where a server can be plugged. A socket that other processes share keeps its queue anyway. */
export function plugAddressOf(server: NodeServer): AddressInfo | undefined {
  const isShared =
    Object.hasOwn(server._handle!, 'close') || !/^[46]:/.test(server._connectionKey ?? '')
  return process.platform === 'linux' && !isShared ? (server.address() as AddressInfo) : undefined
}

/**
 * A connection can slip into the queue between the last look at it and the close. To rule that out,
 * this shrinks the queue and fills it with connections of our own. If they all get in, it held
 * nothing else, and the kernel now ignores new clients, who try again and are refused.
 *
 * Calls `close` if that worked, and then calls back, all in the same turn of the event loop.
 */
export function plug(
  handle: ListeningHandle,
  { address, port }: AddressInfo,
  close: () => void,
  callback: (isPlugged: boolean) => void,
): void {
  const { connect } = process.getBuiltinModule('node:net')
  const host = address === '::' || address === '0.0.0.0' ? '127.0.0.1' : address
  // Node connects in the next tick, and a local handshake is over when that call returns.
  process.nextTick(() => handle.listen(SMALL_BACKLOG))
  const plugs = Array.from({ length: SMALL_BACKLOG + 1 }, () => connect(port, host))
  process.nextTick(() => {
    const isPlugged = plugs.every(isEstablished)
    // Also before the close, as the application may have passed the socket to another process.
    handle.listen(NODE_BACKLOG)
    if (isPlugged) close()
    callback(isPlugged)
    for (const socket of plugs) socket.on('error', noop).destroy()
  })
}

function isEstablished(socket: Socket): boolean {
  const { _handle } = socket as { _handle?: { getpeername(out: object): number } | null }
  return _handle?.getpeername({}) === 0
}
