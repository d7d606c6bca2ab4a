import type { Queue, Worker } from 'bullmq'
import type { Express } from 'express'
import type { FastifyInstance } from 'fastify'
import type { Redis } from 'ioredis'
import type { Server } from 'node:http'
import type { Http2SecureServer, Http2Server } from 'node:http2'
import type { Server as HttpsServer } from 'node:https'
import type { Pool } from 'pg'
import type { RedisClientType } from 'redis'
import type { Server as SocketIoServer } from 'socket.io'
import type { WebSocketServer } from 'ws'
import { expectTypeOf } from 'expect-type'
import { adapters } from 'winddown'

interface Objects {
  http: Server
  https: HttpsServer
  http2: Http2Server
  http2Secure: Http2SecureServer
  express: Express
  fastify: FastifyInstance
  fastifyHttp2: FastifyInstance<Http2Server>
  ws: WebSocketServer
  socketIo: SocketIoServer
  worker: Worker
  queue: Queue
  ioredis: Redis
  nodeRedis: RedisClientType
  pool: Pool
  callbackStub: { close(done: (error?: Error) => void): void }
  promiseStub: { close(): Promise<void> }
}

type Fits<A> = {
  [K in keyof Objects]: A extends { attach: (instance: Objects[K]) => unknown } ? K : never
}[keyof Objects]

expectTypeOf<Fits<ReturnType<typeof adapters.http>>>().toEqualTypeOf<
  'http' | 'https' | 'http2' | 'http2Secure' | 'callbackStub'
>()
expectTypeOf<Fits<ReturnType<typeof adapters.fastify>>>().toEqualTypeOf<
  'fastify' | 'fastifyHttp2' | 'promiseStub'
>()
expectTypeOf<Fits<ReturnType<typeof adapters.ws>>>().toEqualTypeOf<'ws' | 'callbackStub'>()
expectTypeOf<Fits<ReturnType<typeof adapters.socketIo>>>().toEqualTypeOf<
  'socketIo' | 'promiseStub'
>()
