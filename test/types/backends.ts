import type { FlowProducer, Queue, QueueEvents, Worker } from 'bullmq'
import type { FastifyInstance } from 'fastify'
import type { Cluster, Redis } from 'ioredis'
import type { Server } from 'node:http'
import type { Client, Pool } from 'pg'
import {
  createClient,
  type RedisClientPoolType,
  type RedisClientType,
  type RedisClusterType,
} from 'redis'
import { expectTypeOf } from 'expect-type'
import express from 'express'
import { adapters, registerGracefulShutdown } from 'winddown'

interface Objects {
  worker: Worker<{ id: string }, number>
  queue: Queue<{ id: string }>
  queueEvents: QueueEvents
  flowProducer: FlowProducer
  ioredis: Redis
  ioredisCluster: Cluster
  nodeRedis: RedisClientType
  nodeRedisCluster: RedisClusterType
  nodeRedisPool: RedisClientPoolType
  pool: Pool
  client: Client
  server: Server
  fastify: FastifyInstance
  closeStub: { close(): Promise<void> }
  quitStub: { quit(): Promise<'OK'> }
  endStub: { end(): void }
  disconnectStub: { $disconnect(): Promise<void> }
}

type Instance<A extends keyof typeof adapters> = Parameters<
  ReturnType<(typeof adapters)[A]>['attach']
>[0]

type Fits<A extends keyof typeof adapters> = {
  [K in keyof Objects]: Objects[K] extends Instance<A> ? K : never
}[keyof Objects]

expectTypeOf<Fits<'bullWorker'>>().toEqualTypeOf<'worker' | 'closeStub'>()
expectTypeOf<Fits<'bullQueue'>>().toEqualTypeOf<
  'queue' | 'queueEvents' | 'flowProducer' | 'closeStub'
>()
expectTypeOf<Fits<'redis'>>().toEqualTypeOf<
  | 'ioredis'
  | 'ioredisCluster'
  | 'nodeRedis'
  | 'nodeRedisCluster'
  | 'nodeRedisPool'
  | 'closeStub'
  | 'quitStub'
>()
expectTypeOf<Fits<'pg'>>().toEqualTypeOf<'pool' | 'client' | 'endStub'>()
expectTypeOf<Fits<'prisma'>>().toEqualTypeOf<'disconnectStub'>()

declare const things: { pool: Pool; worker: Worker; queue: Queue; redis: Redis; server: Server }
registerGracefulShutdown({
  resources: {
    ...things,
    clients: [createClient(), undefined],
    flush: async () => {},
    audit: { value: [1], stage: 'telemetry', dispose: (lines: number[]) => lines.pop() },
  },
})
// @ts-expect-error No closing method is guessed.
registerGracefulShutdown({ resources: { thing: { close() {} } } })
// @ts-expect-error An app is not its server.
registerGracefulShutdown({ resources: { app: express() } })
// @ts-expect-error It has to be awaited.
registerGracefulShutdown({ resources: { client: createClient().connect() } })
// @ts-expect-error No adapter closes a stream.
registerGracefulShutdown({ resources: { file: process.stdout } })
