import { expect } from 'chai'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import net from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import sinon from 'sinon'

export { sleep }

export const HOST = '127.0.0.1'

const pem = readFileSync(new URL('fixtures/loopback.pem', import.meta.url))
export const serverTls = { key: pem, cert: pem }
export const clientTls = { ca: pem }

const cleanups = []

/** Runs after the test, whether it passed or not. Each file passes `cleanUp` to `afterEach`. */
export function defer(cleanup) {
  cleanups.push(cleanup)
}

export async function cleanUp() {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup()
}

/** What a container gives an adapter. */
export function contextOf(fields) {
  const ignore = () => {}
  return {
    name: 'server',
    timeoutMs: 30_000,
    warn: ignore,
    cut: ignore,
    noteWork: ignore,
    track: (promise) => promise,
    quiet: async () => {},
    ...fields,
  }
}

/** Attaches an adapter as a container would. `warnings` and `cuts` collect what it reports. */
export function attach(adapter, instance, { timeoutMs = 30_000, ...fields } = {}) {
  const [warnings, cuts] = [[], []]
  const warn = (message) => warnings.push(message)
  const cut = (what) => cuts.push(what)
  const hooks = adapter.attach(instance, contextOf({ timeoutMs, warn, cut, ...fields }))
  defer(() => hooks.force?.())
  return { ...hooks, warnings, cuts }
}

export async function listen(server) {
  await once(server.listen(0, HOST), 'listening')
  return server.address().port
}

export async function takenPort() {
  const holder = net.createServer()
  defer(() => holder.close())
  return listen(holder)
}

export async function until(condition) {
  for (let tries = 0; !condition(); tries++) {
    if (tries === 5000) throw new Error(`Never came true: ${condition}`)
    await sleep(2)
  }
}

/** Is `promise` still unsettled after `ms`? */
export function outlasts(promise, ms) {
  return Promise.race([promise.then(() => false), sleep(ms, true)])
}

export { rejection } from '../support/parts.mjs'

export function head(line, ...headers) {
  return [`${line} HTTP/1.1`, 'Host: localhost', ...headers, '', ''].join('\r\n')
}

export const UPGRADE = [
  'Connection: Upgrade',
  'Upgrade: websocket',
  'Sec-WebSocket-Version: 13',
  'Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==',
]

/** A client that says only what the test tells it to. `closed` resolves with all it received. */
export async function connect(port, { via = net, ...options } = {}) {
  const socket = via.connect({ port, host: HOST, ...clientTls, ...options })
  defer(() => socket.destroy())
  const client = {
    socket,
    received: '',
    error: undefined,
    send: (text) => void socket.write(text),
    receives: (text) => until(() => client.received.includes(text)),
    closed: new Promise((resolve) => socket.on('close', () => resolve(client.received))),
  }
  socket.setEncoding('latin1').on('data', (text) => (client.received += text))
  socket.on('error', (error) => (client.error = error))
  await once(socket, via === net ? 'connect' : 'secureConnect')
  return client
}

/** A shut port refuses once the connections that were queued have been taken. */
export async function untilRefused(port, options) {
  for (;;) {
    await sleep(40)
    const outcome = await connect(port, options).catch((error) => error)
    if (outcome.code === 'ECONNREFUSED') return
    outcome.socket?.destroy()
  }
}

/** Sends a request, and resolves once the server has handed it to its handlers. */
export async function begin(server, text, options) {
  const arrived = once(server, 'request')
  const client = await connect(server.address().port, options)
  client.send(text)
  const [request, response] = await arrived
  return { client, request, response }
}

export async function accepted(server, options) {
  const [client] = await Promise.all([
    connect(server.address().port, options),
    once(server, options?.via ? 'secureConnection' : 'connection'),
  ])
  return client
}

/** `close` is a stub that answers as the real server's method does. */
export function itClosesAStandIn(adapter, close) {
  it('closes a stand-in at once, with no time passing', async () => {
    sinon.useFakeTimers()
    const disposed = adapter.attach({ close }).dispose()
    expect(close.callCount).to.equal(1)
    await disposed
  })
}

/** A relay to `port` that delays every byte, and the close, by half of `tripMs`. Returns its port. */
export function delayedBy(tripMs, port) {
  const later = (action) => (data) => setTimeout(action, tripMs / 2, data)
  const options = { allowHalfOpen: true, noDelay: true }
  const relay = net.createServer(options, (near) => {
    const far = net.connect({ port, host: HOST, ...options })
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      defer(() => from.destroy())
      from.on('data', later(to.write.bind(to))).on('end', later(to.end.bind(to)))
      from.on('error', later(to.destroy.bind(to, undefined)))
    }
  })
  defer(() => relay.close())
  return listen(relay)
}

/** Sends a POST on an HTTP/2 session, and resolves with the status, or else the stream's code. */
export function postOn(session) {
  const stream = session.request({ ':method': 'POST', ':path': '/' }).end('{}')
  let status
  stream.on('response', (headers) => (status = headers[':status'])).on('error', () => {})
  return new Promise((resolve) => {
    stream.resume().on('close', () => resolve(status ?? `code ${stream.rstCode}`))
  })
}
