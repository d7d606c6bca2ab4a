import type { Exchange } from './exchange.js'
import type { NodeSocket } from './internals.js'

/** One client's socket, whichever protocol it speaks. */
export interface Connection {
  /** Handed over to another protocol, such as WebSocket, so HTTP has no say in when it is done. */
  readonly upgraded: boolean
  /** A request is being handled, or its reply has not all left. */
  readonly busy: boolean
  /** When the drain first found it idle. A request clears it. */
  idleSince: number | undefined
  /** When the drain ended what would have gone on for ever. */
  endedAt: number | undefined
  exchanges(): Exchange[]
  /** Tells the client to send no more requests here. Those under way are still answered. */
  dismiss(): void
  /** The client has been told so. */
  readonly dismissed: boolean
  /** Is a client with no request under way in the middle of something, such as sending one? */
  isMidway(sending: ReadonlySet<NodeSocket>): boolean
  /** Closes our side of an upgraded socket, after what has been written. */
  end?(): void
  destroy(): void
}

/** Called when a client leaves before its handler has answered. */
export type OnAbandoned = (exchange: Exchange, fullyReceived: boolean) => void

/** Resets a socket. A reply without a length would look complete after an orderly close. */
export function cut(socket: NodeSocket): void {
  const tcp = socket._parent ?? socket
  if (socket.writable && tcp.remotePort !== undefined) tcp.resetAndDestroy()
  socket.destroy()
}
