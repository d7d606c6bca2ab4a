import { expect } from 'chai'
import express from 'express'
import Fastify from 'fastify'
import { execFile } from 'node:child_process'
import http from 'node:http'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { adapters } from 'winddown'
import { startLoad } from '../support/load.mjs'
import { HOST, listen, sleep } from './http-support.mjs'

/** Each starts a server whose handler awaits `work`. */
const SERVERS = {
  async 'node:http'(work) {
    const server = http.createServer((_, response) => work().then(() => response.end('ok')))
    const hooks = adapters.http().attach(server)
    await listen(server)
    return { server, hooks }
  },
  async Express(work) {
    const app = express().post('/', (_, response) => work().then(() => response.send('ok')))
    const server = http.createServer(app)
    const hooks = adapters.http().attach(server)
    await listen(server)
    return { server, hooks }
  },
  async Fastify(work) {
    const app = Fastify().post('/', () => work().then(() => 'ok'))
    const hooks = adapters.fastify().attach(app)
    await app.listen({ port: 0, host: HOST })
    return { server: app.server, hooks }
  },
}

async function shutDownUnderLoad(start, client, round) {
  let handled = 0
  const { server, hooks } = await start(() => {
    const ms = handled++ % 4
    return ms === 0 ? Promise.resolve() : sleep(ms)
  })
  const acceptedPorts = new Set()
  server.on('connection', (socket) => acceptedPorts.add(socket.remotePort))
  const load = startLoad({
    port: server.address().port,
    client,
    request: () => ({
      method: 'POST',
      path: '/',
      headers: { 'content-type': 'application/json' },
      body: '{}',
    }),
    wasAccepted: (port) => acceptedPorts.has(port),
  })
  await load.warm
  await sleep(round % 20)
  await hooks.dispose()
  const { lost, refused, statuses } = await load.done
  expect({ lost, refused, statuses }).to.eql({ lost: [], refused: 50, statuses: { 200: handled } })
}

export function itLosesNothing(shutdowns) {
  for (const [name, start] of Object.entries(SERVERS)) {
    for (const client of ['agent', 'undici']) {
      it(`${name} and ${client}: ${shutdowns} shutdowns under 50 connections lose nothing`, async () => {
        for (let round = 0; round < shutdowns; round++)
          await shutDownUnderLoad(start, client, round)
      })
    }
  }
}

export function runFixture(name, ...args) {
  const file = fileURLToPath(new URL(`fixtures/${name}.mjs`, import.meta.url))
  return promisify(execFile)(process.execPath, ['--expose-gc', file, ...args], { timeout: 600_000 })
}

export function itKeepsMemoryFlat(requests) {
  it(`keeps memory flat over ${requests} requests, aborted ones included`, async () => {
    const { stdout } = await runFixture('http-memory', String(requests))
    const { handled, abandoned, grownBytes } = JSON.parse(stdout)
    expect(handled).to.be.at.least(requests)
    expect(abandoned).to.be.at.least(requests / 25)
    expect(grownBytes).to.be.below(1_000_000)
  })
}
