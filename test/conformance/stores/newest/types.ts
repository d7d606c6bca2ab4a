import type { Worker } from 'bullmq'
import type { Redis } from 'ioredis'
import type { Knex } from 'knex'
import type { MongoClient } from 'mongodb'
import type { Connection as MongooseConnection, Mongoose } from 'mongoose'
import type * as callbacks from 'mysql2'
import type * as promises from 'mysql2/promise'
import type { WriteStream } from 'node:fs'
import type { Server } from 'node:http'
import type { Client, Pool } from 'pg'
import type { Sql } from 'postgres' with { 'resolution-mode': 'import' }
import type { RedisClientType } from 'redis'
import type { Sequelize } from 'sequelize'
import type { DataSource } from 'typeorm'
import { expectTypeOf } from 'expect-type'
import { adapters, createContainer } from 'winddown'

interface Objects {
  mongoClient: MongoClient
  mongoose: Mongoose
  mongooseConnection: MongooseConnection
  pool: callbacks.Pool
  cluster: callbacks.PoolCluster
  connection: callbacks.Connection
  promisePool: promises.Pool
  promiseCluster: promises.PoolCluster
  promiseConnection: promises.Connection
  sql: Sql
  knex: Knex
  dataSource: DataSource
  sequelize: Sequelize
  pgPool: Pool
  pgClient: Client
  ioredis: Redis
  nodeRedis: RedisClientType
  worker: Worker
  server: Server
  file: WriteStream
  unawaited: Promise<DataSource>
  closeStub: { close(): Promise<void> }
  disconnectStub: { disconnect(): Promise<void> }
  endStub: { end(): Promise<void> }
  destroyStub: { destroy(): Promise<void> }
}

type Taken<Factory> = Factory extends () => { attach(instance: infer T): unknown } ? T : never
type Fits<Factory> = {
  [K in keyof Objects]: Objects[K] extends Taken<Factory> ? K : never
}[keyof Objects]

expectTypeOf<Fits<typeof adapters.mongo>>().toEqualTypeOf<
  'mongoClient' | 'mongoose' | 'mongooseConnection' | 'closeStub' | 'disconnectStub'
>()
expectTypeOf<Fits<typeof adapters.mysql>>().toEqualTypeOf<
  | 'pool'
  | 'cluster'
  | 'connection'
  | 'promisePool'
  | 'promiseCluster'
  | 'promiseConnection'
  | 'endStub'
>()
expectTypeOf<Fits<typeof adapters.postgres>>().toEqualTypeOf<'sql' | 'endStub'>()
expectTypeOf<Fits<typeof adapters.knex>>().toEqualTypeOf<'knex' | 'destroyStub'>()
expectTypeOf<Fits<typeof adapters.typeorm>>().toEqualTypeOf<'dataSource' | 'destroyStub'>()
expectTypeOf<Fits<typeof adapters.sequelize>>().toEqualTypeOf<'sequelize' | 'closeStub'>()

declare const objects: Objects

// An adapter does not narrow the type of its component.
const { cradle } = createContainer()
  .register('orm', {
    create: () => objects.dataSource,
    start: (source) => source.initialize(),
    adapter: adapters.typeorm(),
  })
  .register('sql', { value: objects.sql, adapter: adapters.postgres() })
  .register('knex', { create: () => objects.knex, adapter: adapters.knex() })
expectTypeOf(cradle.orm).toEqualTypeOf<DataSource>()
expectTypeOf(cradle.sql).toEqualTypeOf<Sql>()
expectTypeOf(cradle.knex).toEqualTypeOf<Knex>()

// @ts-expect-error
createContainer().register('db', { value: objects.sequelize, adapter: adapters.typeorm() })
