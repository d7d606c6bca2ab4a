import type { AddressInfo, Socket } from 'node:net'
import { noop } from '../../../lifecycle/async.js'
import type { ClientHandle, ListeningHandle, NodeServer } from './internals.js'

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
 * Calls `close` at once if that worked. Calls back when our connections have closed, so that the wait
 * for quiet does not take them for the application's work.
 */
export function plug(
  handle: ListeningHandle,
  { address, port }: AddressInfo,
  close: () => void,
  callback: (isPlugged: boolean, ownAddresses: string[]) => void,
): void {
  const { connect } = process.getBuiltinModule('node:net')
  const host = address === '::' || address === '0.0.0.0' ? '127.0.0.1' : address
  // Node connects in the next tick, and a local handshake is over when that call returns.
  process.nextTick(() => handle.listen(SMALL_BACKLOG))
  const plugs = Array.from({ length: SMALL_BACKLOG + 1 }, () => connect(port, host))
  process.nextTick(() => {
    const established = plugs.filter(isEstablished)
    const isPlugged = established.length === plugs.length
    // Also before the close, as the application may have passed the socket to another process.
    handle.listen(NODE_BACKLOG)
    if (isPlugged) close()
    const ownAddresses = established.map((socket) => keyOf(socket.address() as AddressInfo))
    const closed = plugs.map(
      (socket) => new Promise((resolve) => socket.on('error', noop).on('close', resolve).destroy()),
    )
    void Promise.all(closed).then(() => callback(isPlugged, ownAddresses))
  })
}

/** The other end of a TCP connection, in the form of `ownAddresses`. Undefined if it has none. */
export function peerOf(handle: ClientHandle | null | undefined): string | undefined {
  const peer = {} as AddressInfo
  return handle?.getpeername?.(peer) === 0 ? keyOf(peer) : undefined
}

/** A server on `::` sees an IPv4 client under an IPv6 name. */
function keyOf({ address, port }: AddressInfo): string {
  return `${address.replace(/^::ffff:/, '')} ${port}`
}

function isEstablished(socket: Socket): boolean {
  return peerOf((socket as { _handle?: ClientHandle | null })._handle) !== undefined
}
