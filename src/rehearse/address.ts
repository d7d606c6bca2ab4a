import { once } from 'node:events'
import { connect, isIPv4, type LookupFunction, type Socket } from 'node:net'
import { show } from '../text.js'
import { RehearsalError } from './error.js'
import { within } from './waiting.js'

const CONNECT_MS = 500

/** Parses `text`, and refuses any host but this machine. It opens no connection. */
export function loopbackUrl(text: string | URL): URL {
  const url = URL.canParse(String(text)) ? new URL(text) : undefined
  if (url?.protocol !== 'http:') {
    throw new RehearsalError(`The URL must begin with http://, got ${show(String(text))}.`)
  }
  const { hostname } = url
  const isLoopback = isIPv4(hostname)
    ? hostname.startsWith('127.')
    : hostname === 'localhost' || hostname === '[::1]'
  if (!isLoopback) {
    throw new RehearsalError(
      `A rehearsal loads only this machine: use 127.0.0.1, [::1] or localhost, not ${show(hostname)}.`,
    )
  }
  return url
}

/** No resolver is asked, so that `localhost` cannot lead to another machine. */
const lookUpLocalhost: LookupFunction = (_hostname, _options, found) =>
  process.nextTick(found, null, [
    { address: '127.0.0.1', family: 4 },
    { address: '::1', family: 6 },
  ])

export function connectTo({ hostname, port }: URL): Socket {
  const socket = connect({
    host: hostname === '[::1]' ? '::1' : hostname,
    port: Number(port || 80),
    lookup: lookUpLocalhost,
    autoSelectFamily: true,
    allowHalfOpen: true,
    noDelay: true,
  })
  // While nothing listens, the system may give a client that very port, and connect it to itself.
  return socket.once('connect', () => {
    if (socket.localPort === Number(port)) socket.destroy(new Error('Nothing listens'))
  })
}

/** Whether anything listens. It sends nothing. */
export async function isListening(url: URL): Promise<boolean> {
  const socket = connectTo(url)
  try {
    // A connect that gets no answer has met a full accept queue, so that counts too.
    await within(CONNECT_MS, once(socket, 'connect'))
    return !socket.destroyed
  } catch {
    return false
  } finally {
    socket.on('error', () => {}).destroy()
  }
}
