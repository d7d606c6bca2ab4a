import http from 'node:http'
import { text } from 'node:stream/consumers'
import { buildConnector, Client } from 'undici'

const HOST = '127.0.0.1'

/** Each makes a client that keeps one connection, and reports every socket that it opens. */
const CLIENTS = {
  agent(port, onSocket) {
    const agent = new http.Agent({ keepAlive: true, maxSockets: 1 })
    const send = ({ body, ...options }) =>
      new Promise((resolve, reject) => {
        const request = http.request({ host: HOST, port, agent, ...options }, (response) => {
          text(response).then((body) => resolve({ status: response.statusCode, body }), reject)
        })
        request.on('socket', (socket) => {
          if (request.reusedSocket) return
          onSocket(undefined)
          socket.once('connect', () => onSocket(socket))
        })
        request.on('error', reject).end(body)
      })
    return { send, close: () => agent.destroy() }
  },

  undici(port, onSocket) {
    const connector = buildConnector({})
    const client = new Client(`http://${HOST}:${port}`, {
      connect(options, callback) {
        onSocket(undefined)
        connector(options, (error, socket) => {
          onSocket(socket)
          callback(error, socket)
        })
      },
    })
    async function send(request) {
      const response = await client.request(request)
      return { status: response.statusCode, body: await response.body.text() }
    }
    return { send, close: () => client.destroy() }
  },
}

/**
 * Keeps `connections` keep-alive connections to a loopback port busy. Each goes on until its first
 * failure, until `stop()`, or for `maxMs`.
 *
 * A failed request is `lost` if the server had accepted its connection, and `refused` if not. The
 * kernel completes a handshake before the server accepts, and resets it if the port shuts first, so
 * a client is only sure once it has had a reply. `wasAccepted(clientPort)` can settle the rest.
 *
 * Returns `{ warm, done, stop }`. `warm` resolves when every connection has had a reply or failed,
 * and `done` with `{ replies, statuses, refused, lost, lastReplyAt }`, where `lost` holds errors.
 */
export function startLoad({
  port,
  client = 'agent',
  connections = 50,
  maxMs = 10_000,
  request = (_sequence) => ({ method: 'GET', path: '/' }),
  onReply = (_reply, _request) => {},
  wasAccepted = (_clientPort) => false,
}) {
  const result = { replies: 0, statuses: {}, refused: 0, lost: [], lastReplyAt: undefined }
  const clients = []
  let sequence = 0
  let stopped = false

  async function keepBusy(markWarm) {
    let connection
    const { send, close } = CLIENTS[client](port, (socket) => {
      connection = socket ? { port: socket.localPort, answered: false } : undefined
    })
    clients.push(close)
    while (!stopped) {
      const sent = request(sequence++)
      let reply
      try {
        reply = await send(sent)
      } catch (error) {
        const accepted = connection && (connection.answered || wasAccepted(connection.port))
        if (accepted) result.lost.push(error)
        else result.refused++
        break
      }
      if (connection) connection.answered = true
      result.replies++
      result.statuses[reply.status] = (result.statuses[reply.status] ?? 0) + 1
      result.lastReplyAt = performance.timeOrigin + performance.now()
      onReply(reply, sent)
      markWarm()
    }
    markWarm()
    await close()
  }

  const loops = []
  const warm = Promise.all(
    Array.from({ length: connections }, () => new Promise((done) => loops.push(keepBusy(done)))),
  )
  const stop = () => void (stopped = true)
  // A request that still has no reply a second after `maxMs` is cut, and counts as lost.
  const timers = [
    setTimeout(stop, maxMs),
    setTimeout(() => clients.forEach((close) => close()), maxMs + 1000),
  ]
  const done = Promise.all(loops)
    .then(() => result)
    .finally(() => timers.forEach(clearTimeout))
  return { warm, done, stop }
}
