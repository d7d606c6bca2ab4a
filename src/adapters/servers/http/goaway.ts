import type { ServerHttp2Session } from 'node:http2'
import { succeedsWithin } from '../../kit/index.js'
import type { NodeSocket } from './internals.js'
import { PATIENCE_MS } from './limits.js'

/** A client may answer a ping before it reacts to the reply in front of it, so one is not enough. */
const CALM_TRIPS = 2
const MOST_TRIPS = 8

/** The frame GOAWAY(last stream 2^31 - 1, NO_ERROR). */
const NOTICE = Buffer.from('000008' + '07' + '00' + '00000000' + '7fffffff' + '00000000', 'hex')

export interface Leaving {
  readonly session: ServerHttp2Session
  readonly socket: NodeSocket | undefined
  /** Grows whenever a stream opens or closes. */
  changes(): number
}

/**
 * Waits until a GOAWAY would cross no request, since a client may not send that request again.
 * Resolves with false if streams were still coming in, and some may be refused.
 *
 * The caller keeps new streams from their handlers meanwhile. A client that waits for its replies
 * therefore falls silent. Any other client is told to, by the first GOAWAY of RFC 9113, 6.8.
 */
export async function prepareGoaway(leaving: Leaving): Promise<boolean> {
  const { session } = leaving
  const until = performance.now() + PATIENCE_MS
  let calmTrips = 0
  for (let trip = 0; trip < MOST_TRIPS && calmTrips < CALM_TRIPS; trip++) {
    const before = leaving.changes()
    // A client that does not answer is not reading, so it is not reacting to replies either.
    if (!(await roundTrip(session))) return true
    calmTrips = leaving.changes() === before ? calmTrips + 1 : 0
    if (calmTrips === 0 && performance.now() > until) break
  }
  if (session.closed || session.destroyed) return true
  if (!sendNotice(leaving.socket)) return calmTrips > 0
  await roundTrip(session)
  return true
}

function roundTrip(session: ServerHttp2Session): Promise<boolean> {
  const answered = new Promise((resolve, reject) => {
    session.ping((error) => (error === null ? resolve(true) : reject(error)))
  })
  return succeedsWithin(PATIENCE_MS, answered)
}

/**
 * After any `session.goaway()`, even with this stream number, Node ignores the streams that are on
 * their way. So the frame is written straight to the socket, between two of Node's own frames. That
 * cannot be done over TLS.
 */
function sendNotice(socket: NodeSocket | undefined): boolean {
  const { fd = -1, writeQueueSize } = socket?._handle ?? {}
  if (fd < 0 || writeQueueSize !== 0 || 'encrypted' in socket!) return false
  try {
    const written = process.getBuiltinModule('node:fs').writeSync(fd, NOTICE)
    // Only a buffer that fills up within these 17 bytes splits them, and no frame can follow that.
    if (written < NOTICE.length) socket!.destroy()
    return written === NOTICE.length
  } catch {
    return false // The client has gone, or its buffer is full.
  }
}
