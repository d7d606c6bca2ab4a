import { createServer } from 'node:http'
import { createServer as createHttp2Server } from 'node:http2'
import type { Queue, Worker } from 'bullmq'
import { expectTypeOf } from 'expect-type'
import express from 'express'
import Fastify from 'fastify'
import type { Redis } from 'ioredis'
import type { Pool } from 'pg'
import { pino } from 'pino'
import { createContainer, probes, registerGracefulShutdown, run, toMermaid } from 'winddown'

declare const [worker, queue, redis, pool]: [Worker, Queue, Redis, Pool]

const container = createContainer({ logger: pino() }).register('port', { value: 80 })
const { readiness, liveness } = probes(container)
const server = createServer(readiness)
const fastify = Fastify().get('/ready', readiness)
createHttp2Server(liveness)
express().get('/live', liveness)
toMermaid(container)

void run(container, {
  main({ port }, { signal }) {
    expectTypeOf(port).toBeNumber()
    expectTypeOf(signal).toEqualTypeOf<AbortSignal>()
  },
})

registerGracefulShutdown({ fastify, redis, bullmq: { worker: [worker], queues: queue } })
registerGracefulShutdown({ server, pool, prisma: null, logger: fastify.log })
registerGracefulShutdown({ logger: console, signals: ['SIGHUP'] })
// @ts-expect-error A queue is not a worker.
registerGracefulShutdown({ bullmq: { worker: queue } })
// @ts-expect-error A scope has no process to end.
void run(container.createScope())
