import { once } from 'node:events'
import { connect } from 'node:net'

const REQUEST = Buffer.from('GET / HTTP/1.1\r\nHost: localhost\r\n\r\n')
const END_OF_REPLY = '\r\n\r\nok'

/**
 * Keep-alive connections to workloads/server.js, on bare sockets: an HTTP client would cost more
 * than the server does, and would set the pace.
 */
export class Connections {
  #sockets = []

  static async open(port, count) {
    const connections = new Connections()
    while (connections.#sockets.length < count) {
      const socket = connect({ host: '127.0.0.1', port, noDelay: true }).setEncoding('latin1')
      await once(socket, 'connect')
      // `close` follows, and fails the request if there is one.
      connections.#sockets.push(socket.on('error', () => {}))
    }
    return connections
  }

  /** Makes `total` requests, one at a time on each connection. */
  async request(total) {
    let left = total
    const keepBusy = (socket) =>
      new Promise((resolve, reject) => {
        let reply = ''
        const onClose = () => reject(new Error('The server closed a connection'))
        const onData = (chunk) => (reply += chunk).endsWith(END_OF_REPLY) && next()
        function next() {
          reply = ''
          if (left-- > 0) return socket.write(REQUEST)
          socket.off('data', onData).off('close', onClose)
          resolve()
        }
        if (socket.destroyed) return onClose()
        socket.on('data', onData).on('close', onClose)
        next()
      })
    await Promise.all(this.#sockets.map(keepBusy))
  }

  close() {
    for (const socket of this.#sockets) socket.destroy()
  }
}
