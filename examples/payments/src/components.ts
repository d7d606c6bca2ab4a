import { PrismaPg } from '@prisma/adapter-pg'
import { type ConnectionOptions, type Processor, Queue, Worker } from 'bullmq'
import Fastify, { type FastifyInstance } from 'fastify'
import { Redis } from 'ioredis'
import { Pool } from 'pg'
import { adapters, type Container, probes } from 'winddown'
import { PrismaClient } from './generated/client.js'
import { host, log, setting } from './settings.js'

const logError = (error: Error) => log.error(error)

// After $disconnect(), a stray query would make Prisma reconnect. A pool of our own ends after
// Prisma, stays ended, and can be forced.
export const pool = {
  create: () =>
    new Pool({ connectionString: setting('DATABASE_URL'), connectionTimeoutMillis: 10_000 }).on(
      'error',
      logError,
    ),
  start: (instance: Pool) => instance.query('select 1'),
  retry: true,
  adapter: adapters.pg(),
}

export const prisma = {
  dependsOn: ['pool'] as const,
  create: (deps: { pool: Pool }) => new PrismaClient({ adapter: new PrismaPg(deps.pool) }),
  adapter: adapters.prisma(),
  // The pool's own check asks the same server.
  check: false as const,
}

export const redis = {
  // BullMQ's workers insist on a client that retries without limit.
  create: () =>
    new Redis(setting('REDIS_URL'), { maxRetriesPerRequest: null, lazyConnect: true }).on(
      'error',
      logError,
    ),
  // Unlike a command, which would wait in the offline queue, this rejects if Redis is down.
  start: (client: Redis) => client.connect(),
  retry: true,
  adapter: adapters.redis(),
}

const defaultJobOptions = {
  attempts: 10,
  backoff: { type: 'exponential', delay: 1000 },
  removeOnComplete: { age: 24 * 60 * 60 },
}

export function queue<Data>(name: string) {
  return {
    dependsOn: ['redis'],
    create: (deps: { redis: ConnectionOptions }) =>
      new Queue<Data>(name, { connection: deps.redis, defaultJobOptions }).on('error', logError),
    adapter: adapters.bullQueue(),
  } as const
}

export function worker<Deps, Data>(
  queueName: string,
  dependsOn: readonly (keyof Deps & string)[],
  createProcessor: (deps: Deps) => Processor<Data>,
) {
  return {
    dependsOn: ['redis', ...dependsOn],
    create: (deps: Deps & { redis: ConnectionOptions }) =>
      new Worker(queueName, createProcessor(deps), { connection: deps.redis, concurrency: 10 })
        .on('error', logError)
        .on('failed', (job, error) => log.warn({ err: error, jobId: job?.id }, 'job failed')),
    adapter: adapters.bullWorker(),
  } as const
}

export function server<Deps>(
  container: Container,
  port: number,
  dependsOn: readonly (keyof Deps & string)[],
  addRoutes: (app: FastifyInstance, deps: Deps) => void,
) {
  return {
    dependsOn,
    create(deps: Deps) {
      const app = Fastify().addHook('onError', async (_request, _reply, error) => logError(error))
      const { readiness, liveness, health } = probes(container)
      app.get('/readyz', readiness)
      app.get('/livez', liveness)
      app.get('/healthz', health)
      addRoutes(app, deps)
      return app
    },
    start: (app: FastifyInstance) => app.listen({ host, port }),
    adapter: adapters.fastify(),
  } as const
}
