import { bullQueue, type BullQueue } from '../adapters/backends/bull-queue.js'
import { bullWorker, type BullWorker } from '../adapters/backends/bull-worker.js'
import { pg, type PgPool } from '../adapters/backends/pg.js'
import { prisma, type PrismaClient } from '../adapters/backends/prisma.js'
import { redis, type RedisClient } from '../adapters/backends/redis.js'
import { fastify, type FastifyLike } from '../adapters/servers/fastify.js'
import { http, type HttpServerLike } from '../adapters/servers/http.js'
import { mindingNest } from '../adapters/nest-unseen.js'
import type { Definition } from '../container/definition-types.js'
import { CONTAINER_OPTIONS, type ContainerOptions } from '../container/options.js'
import { WinddownError } from '../errors.js'
import { anything, checkFields, isPlainObject, type Rule } from '../fields.js'
import type { Adapter } from '../lifecycle/adapter.js'
import { show } from '../text.js'
import { defineResource, type Resource } from './resources.js'
import { PROCESS_OPTIONS, type ProcessOptions } from './supervisor.js'

type Some<T> = T | null | undefined | readonly (T | null | undefined)[]

/** What `fastify` to `pool` hold closes in the order in which they are listed here. */
export interface GracefulShutdownOptions extends ContainerOptions, ProcessOptions {
  /** By name. Each gets the adapter that recognises it, and closes in that adapter's stage. */
  resources?: Readonly<Record<string, Some<Resource>>>
  fastify?: Some<FastifyLike>
  server?: Some<HttpServerLike>
  bullmq?: { worker?: Some<BullWorker>; queues?: Some<BullQueue> } | null
  redis?: Some<RedisClient>
  prisma?: Some<PrismaClient>
  pool?: Some<PgPool>
}

export type Entry = readonly [name: string, definition: Definition]

const byName: Rule = (value) =>
  isPlainObject(value) ? undefined : 'an object with a name for each, such as { app, pool }'

const OPTIONS = {
  ...CONTAINER_OPTIONS,
  ...PROCESS_OPTIONS,
  resources: byName,
  fastify: anything,
  server: anything,
  bullmq: anything,
  redis: anything,
  prisma: anything,
  pool: anything,
}

/** The components that the options describe, in the order in which to register them. */
export function readEntries(options: GracefulShutdownOptions, caller: string): Entry[] {
  checkFields(options, OPTIONS, () => `${caller}()`)
  const bullmq = options.bullmq ?? {}
  checkFields(bullmq, { worker: anything, queues: anything }, () => `${caller}(), bullmq`)

  const pools = adapted('pool', options.pool, pg())
  const clients = adapted('prisma', options.prisma, prisma())
  const entries = [
    ...pools,
    ...clients,
    ...adapted('redis', options.redis, redis()),
    ...adapted('queues', bullmq.queues, bullQueue()),
    ...adapted('worker', bullmq.worker, bullWorker()),
    ...adapted('fastify', options.fastify, mindingNest(fastify())),
    ...adapted('server', options.server, mindingNest(http())),
  ]
  for (const [name, thing] of Object.entries(options.resources ?? {}).flatMap(listed)) {
    const definition = defineResource(name, thing)
    const entry = [name, definition] as const
    refuseRepeat(entry, entries)
    entries.push(entry)
    if (pg.recognises(thing)) pools.push(entry)
    if (prisma.recognises(thing)) clients.push(entry)
    if (http.recognises(thing) || fastify.recognises(thing)) {
      definition.adapter = mindingNest(definition.adapter!)
    }
  }
  for (const [, client] of clients) client.closesBefore = pools.map(([name]) => name)

  // Servers come last, so that none has been touched if something else is refused.
  const isServer = ([, { adapter }]: Entry) => Number(adapter?.stage === 'server')
  return entries.sort((a, b) => isServer(a) - isServer(b))
}

function adapted(key: string, given: Some<object>, adapter: Adapter<any>): Entry[] {
  return listed([key, given]).map(([name, value]) => [name, { value, adapter }])
}

function listed([key, given]: [string, unknown]): [string, unknown][] {
  const things: unknown[] = Array.isArray(given) ? given : [given]
  return things.flatMap((thing, index) => {
    const name = things.length > 1 ? `${key}[${index}]` : key
    return thing === undefined || thing === null ? [] : [[name, thing]]
  })
}

function refuseRepeat([name, { value, adapter }]: Entry, entries: readonly Entry[]): void {
  for (const [otherName, other] of entries) {
    const isSame = adapter && other.adapter && value !== undefined && value === other.value
    if (!isSame && name !== otherName) continue
    const problem = isSame
      ? `is the same object as ${show(otherName)}, and would be closed twice. Pass it once.`
      : 'has the name of an option that is also given. Rename it.'
    throw new WinddownError('INVALID_DEFINITION', `Resource ${show(name)} ${problem}`)
  }
}
