import { once } from 'node:events'
import { createWriteStream } from 'node:fs'
import { createServer } from 'node:http'
import { devNull } from 'node:os'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect } from 'chai'
import express from 'express'
import { Redis } from 'ioredis'
import { Pool } from 'pg'
import sinon from 'sinon'
import { gracefulShutdown, registerGracefulShutdown } from 'winddown'

describe("the one-call API's resources", () => {
  let exit, stderr, handle, closed
  const note = (name) => () => void closed.push(name)
  const register = (options) => (handle = registerGracefulShutdown(options))
  const log = () => stderr.args.join('\n')

  // Neither connects before its first command.
  const createPool = (name) => {
    const pool = new Pool({ host: '127.0.0.1', port: 1 })
    sinon.stub(pool, 'end').callsFake(note(name))
    return pool
  }
  const createRedis = () => {
    const redis = new Redis(1, '127.0.0.1', { lazyConnect: true })
    sinon.stub(redis, 'disconnect').callsFake(note('redis'))
    return redis
  }
  const createPrisma = () => ({
    _clientVersion: '7.0.0',
    $transaction() {},
    $disconnect: () => sleep(5).then(note('prisma')),
  })

  beforeEach(() => {
    closed = []
    exit = sinon.stub(process, 'exit')
    stderr = sinon.stub(console, 'error')
  })
  afterEach(() => {
    handle?.unregister()
    sinon.restore()
  })

  it('closes each in its stage, and a function between the servers and the stores', async () => {
    const server = createServer((_request, response) => {
      response.end()
      setTimeout(note('background work'), 50)
    }).on('close', note('server'))
    const [pool, redis, prisma] = [createPool('pool'), createRedis(), createPrisma()]
    register({ resources: { pool, prisma, flush: note('flush'), redis, server } })
    await once(server.listen(0, '127.0.0.1'), 'listening')
    await fetch(`http://127.0.0.1:${server.address().port}`)
    await handle.shutdown()
    expect(closed.slice(0, 2)).to.have.members(['server', 'background work'])
    expect(closed.slice(2)).to.eql(['flush', 'redis', 'prisma', 'pool'])
    sinon.assert.calledOnceWithExactly(exit, 0)
  })

  it('closes Prisma before a pool, whichever option holds them', async () => {
    await register({ pool: createPool('pool'), resources: { db: createPrisma() } }).shutdown()
    await register({ prisma: createPrisma(), resources: { db: createPool('pool') } }).shutdown()
    expect(closed).to.eql(['prisma', 'pool', 'prisma', 'pool'])
  })

  it('calls a function with no argument, and fails if it does', async () => {
    const flush = sinon.stub().rejects(new Error('disk full'))
    await register({ resources: { flush } }).shutdown()
    sinon.assert.calledOnceWithExactly(flush)
    sinon.assert.calledOnceWithExactly(exit, 1)
    expect(log()).to.include('flush').and.include('disk full')
  })

  it('takes arrays, and skips what is missing', async () => {
    const resources = { pools: [createPool('a'), null, createPool('b')], cache: undefined }
    await register({ resources }).shutdown()
    expect(closed).to.have.members(['a', 'b'])
  })

  it('takes a definition as it is', async () => {
    const audit = { value: 'audit', stage: 'telemetry', dispose: (name) => closed.push(name) }
    await register({ resources: { audit, pool: createPool('pool') } }).shutdown()
    expect(closed).to.eql(['pool', 'audit'])
  })

  it('builds and starts a definition that needs it', async () => {
    const pool = createPool('pool')
    const made = await new Promise((start) => {
      const create = (deps) => deps
      const relay = { dependsOn: ['pool'], create, start, dispose: note('relay') }
      register({ resources: { pool, relay } })
    })
    await handle.shutdown()
    expect(made.pool).to.equal(pool)
    expect(closed).to.eql(['relay', 'pool'])
  })

  it('closes the rest and exits 1 when such a definition fails to start', async () => {
    const code = await new Promise((resolve) => {
      exit.callsFake(resolve)
      const create = () => Promise.reject(new Error('no licence'))
      register({ resources: { pool: createPool('pool'), relay: { create } } })
    })
    expect([code, closed]).to.eql([1, ['pool']])
    expect(log()).to.include('no licence')
  })

  it('ignores a second gracefulShutdown(), although its functions are new', async () => {
    const pool = createPool('pool')
    const onSignal = () =>
      gracefulShutdown('SIGTERM', { resources: { pool, flush: note('flush') } })
    await Promise.all([onSignal(), onSignal()])
    expect(closed).to.eql(['flush', 'pool'])
  })

  for (const { what, make, message } of [
    { what: 'a stub', make: () => ({ close() {} }), message: /guesses no closing.*a pg Pool; / },
    { what: 'a stream', make: () => createWriteStream(devNull).end(), message: 'recognises' },
    { what: 'a string', make: () => 'redis', message: 'recognises' },
    { what: 'an Express app', make: express, message: 'what app.listen() returns' },
    { what: 'a promise', make: () => Promise.resolve(), message: 'Await it' },
    { what: 'a class', make: () => Pool, message: 'is a class' },
  ]) {
    it(`refuses ${what}, and leaves the server untouched`, () => {
      const server = createServer()
      const events = server.eventNames()
      expect(() => register({ resources: { server, thing: make() } }))
        .to.throw(message)
        .that.includes({ code: 'INVALID_DEFINITION' })
        .and.has.property('message')
        .that.includes("'thing'")
      expect(server.eventNames()).to.eql(events)
    })
  }

  it('refuses an object or a name that is given twice, and one with no name', () => {
    const pool = createPool('pool')
    expect(() => register({ pool, resources: { db: pool } })).to.throw("same object as 'pool'")
    expect(() => register({ pool, resources: { pool: note('pool') } })).to.throw('Rename it')
    for (const resources of [[pool], pool]) {
      expect(() => register({ resources })).to.throw('a name for each')
    }
  })
})
