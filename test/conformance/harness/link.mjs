import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { freePort, host } from '../../stack/support/servers.mjs'

const ignore = () => {}

/**
 * A TCP relay to a server. Through it one client sees the server freeze or go down, while the test
 * can still ask that server what it stored. Its sockets never hold the process open.
 */
export async function openLink(server) {
  const port = await freePort()
  const sockets = new Set()
  /** While frozen, what the relay would have done. */
  let held
  const relay = (action) => (held ? held.push(action) : action())

  function forward(from, to) {
    sockets.add(from.unref().setNoDelay())
    from.on('data', (chunk) => relay(() => to.write(chunk)))
    from.on('end', () => relay(() => to.end()))
    from.on('error', ignore).on('close', () => {
      sockets.delete(from)
      relay(() => to.destroySoon())
    })
  }

  const listener = createServer({ allowHalfOpen: true }, (client) => {
    const upstream = connect({ host, port: server.port, allowHalfOpen: true })
    client.on('data', (chunk) => (link.bytesSent += chunk.length))
    forward(client, upstream)
    forward(upstream, client)
  }).unref()

  const link = {
    host,
    port,
    url: server.url?.replace(`:${server.port}`, `:${port}`),
    /** By the client, so far. */
    bytesSent: 0,
    /** Connections stay open, and new ones are accepted, but nothing is answered. */
    freeze() {
      held ??= []
    },
    thaw() {
      const actions = held ?? []
      held = undefined
      for (const action of actions) action()
    },
    /** Connections are dropped, and new ones refused. */
    cut() {
      held = undefined
      listener.close()
      for (const socket of sockets) socket.destroy()
    },
    async restore() {
      await once(listener.listen(port, host), 'listening')
    },
  }
  await link.restore()
  return link
}
