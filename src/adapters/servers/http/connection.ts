import type { IncomingMessage } from 'node:http'
import type { Exchange, RequestLine } from './exchange.js'
import type { NodeSocket } from './internals.js'
import type { Loss } from './losses.js'

/** One client's socket, whichever protocol it speaks. */
export interface Connection {
  readonly protocol: 'HTTP/1' | 'HTTP/2'
  /** Handed over to another protocol, such as WebSocket, so HTTP has no say in when it is done. */
  readonly upgraded: boolean
  /** A request is being handled, or its reply has not all been handed to the kernel. */
  readonly busy: boolean
  /** A request that has been answered, although its body is still coming in. */
  readonly upload?: IncomingMessage | undefined
  /** Until when a distant client's next request may be on its way. */
  readonly expectedUntil?: number
  /** When it last finished a reply so large that the kernel may still be holding the end of it. */
  readonly largeReplyAt: number
  /** When the drain first found it idle. A request clears it. */
  idleSince: number | undefined
  /** When the drain ended its event streams, or closed our side of an upgraded socket. */
  endedAt: number | undefined
  exchanges(): Exchange[]
  /** Tells the client to send no more requests here. Those under way are still answered. */
  dismiss(): void
  /** The client has been told so. */
  readonly dismissed: boolean
  /** Is a client with no request under way in the middle of something, such as sending one? */
  isMidway(sending: ReadonlySet<NodeSocket>): boolean
  /** Has the client sent something that Node has yet to read? */
  hasUnreadInput?(): boolean
  /** Closes our side, after what has been written, and goes on reading. */
  end?(): void
  destroy(): void
}

/** What connections tell their drain. */
export interface ConnectionListener {
  /** A request is about to be handled, or has ended. */
  onWork(now: number): void
  /** A client has left before its handler answered. */
  onAbandoned(exchange: Exchange): void
  /** An HTTP/1 socket has closed under a reply, which will therefore never emit `finish`. */
  readonly onUnfinished?: (request: IncomingMessage, exchange: Exchange) => void
  onLost(kind: Loss, request?: RequestLine): void
}

/** Resets a socket. A reply without a length would look complete after an orderly close. */
export function cut(socket: NodeSocket): void {
  const tcp = socket._parent ?? socket
  if (socket.writable && tcp.remotePort !== undefined) tcp.resetAndDestroy()
  socket.destroy()
}
