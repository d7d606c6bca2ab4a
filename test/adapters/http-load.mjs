import { expect } from 'chai'
import express from 'express'
import Fastify from 'fastify'
import { execFile } from 'node:child_process'
import http from 'node:http'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { Client } from 'undici'
import { adapters } from 'winddown'
import { startLoad } from 'winddown/testing'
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

/** Each keeps 50 keep-alive connections busy. */
const CLIENTS = {
  agent: (url) => startLoad({ url, method: 'POST', body: '{}', fresh: 0 }),

  /** The client behind `fetch`, which has its own rules for using a connection again. */
  undici(url) {
    const tally = { lost: 0, raced: 0, statuses: { 200: 0 } }
    const clients = Array.from({ length: 50 }, () => new Client(url))
    async function post(client) {
      const { statusCode, body } = await client.request({ path: '/', method: 'POST' })
      await body.dump()
      tally.statuses[statusCode]++
    }
    const warm = Promise.all(clients.map(post))
    const loops = clients.map(async (client) => {
      try {
        for (await warm; ;) await post(client)
      } catch (error) {
        if (error.syscall !== 'connect') tally.lost++
      }
    })
    return { warm, stop: () => Promise.all(loops).then(() => tally) }
  },
}

async function shutDownUnderLoad(start, startClients, round) {
  let handled = 0
  const { server, hooks } = await start(() => {
    const ms = handled++ % 4
    return ms === 0 ? Promise.resolve() : sleep(ms)
  })
  const load = startClients(`http://${HOST}:${server.address().port}`)
  await load.warm
  await sleep(round % 20)
  await hooks.dispose()
  const { lost, raced, statuses } = await load.stop()
  expect({ lost, raced, statuses }).to.eql({ lost: 0, raced: 0, statuses: { 200: handled } })
}

export function itLosesNothing(shutdowns) {
  for (const [name, start] of Object.entries(SERVERS)) {
    for (const [client, startClients] of Object.entries(CLIENTS)) {
      it(`${name} and ${client}: ${shutdowns} shutdowns under 50 connections lose nothing`, async () => {
        for (let round = 0; round < shutdowns; round++)
          await shutDownUnderLoad(start, startClients, round)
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
