import { bullQueue, type BullQueue } from '../adapters/backends/bull-queue.js'
import { bullWorker, type BullWorker } from '../adapters/backends/bull-worker.js'
import { fastify, type FastifyLike } from '../adapters/servers/fastify.js'
import { http, type HttpServerLike } from '../adapters/servers/http.js'
import { pg, type PgPool } from '../adapters/backends/pg.js'
import { prisma, type PrismaClient } from '../adapters/backends/prisma.js'
import { redis, type RedisClient } from '../adapters/backends/redis.js'
import { createContainer, rootOf } from '../awilix/container.js'
import { CONTAINER_OPTIONS } from '../container/options.js'
import type { ContainerOptions } from '../container/options.js'
import { WinddownError } from '../errors.js'
import { anything, checkFields } from '../fields.js'
import { isSourceStage } from '../graph/stages.js'
import type { Adapter, Track } from '../lifecycle/adapter.js'
import { show } from '../text.js'
import { type Probes, probesOf } from './probes.js'
import { PROCESS_OPTIONS, Supervisor } from './supervisor.js'
import type { ProcessOptions, ShutdownHandle } from './supervisor.js'

type Some<T> = T | null | undefined | readonly (T | null | undefined)[]

/** The resources close in the order in which they are listed here. */
export interface GracefulShutdownOptions extends ContainerOptions, ProcessOptions {
  fastify?: Some<FastifyLike>
  server?: Some<HttpServerLike>
  bullmq?: { worker?: Some<BullWorker>; queues?: Some<BullQueue> } | null
  redis?: Some<RedisClient>
  prisma?: Some<PrismaClient>
  pool?: Some<PgPool>
}

export interface GracefulShutdownHandle extends ShutdownHandle {
  /** Ready from now until the shutdown begins. */
  readonly probes: Probes
  /** Has the shutdown wait for work that it cannot see by itself. Returns `promise`. */
  readonly track: Track
}

interface Resource {
  readonly name: string
  readonly value: object
  readonly adapter: Adapter<any>
  readonly closesBefore?: string[]
}

const OPTIONS = {
  ...CONTAINER_OPTIONS,
  ...PROCESS_OPTIONS,
  fastify: anything,
  server: anything,
  bullmq: anything,
  redis: anything,
  prisma: anything,
  pool: anything,
}

/** Who is going to close each resource. */
const owners = new WeakMap<object, Supervisor>()

/** On SIGTERM, SIGINT or a crash, closes the resources in order and exits. */
export function registerGracefulShutdown(
  options: GracefulShutdownOptions = {},
): GracefulShutdownHandle {
  const { handle, lifecycle } = supervise(
    readResources(options, 'registerGracefulShutdown'),
    options,
  )
  // The application starts these resources itself, so their container is never started.
  const probes = probesOf(() => (lifecycle.state === 'idle' ? 'running' : lifecycle.state))
  return { ...handle, probes, track: lifecycle.track }
}

/** Closes the resources in order and exits, now. It handles no signal. */
export async function gracefulShutdown(
  reason: string,
  options: GracefulShutdownOptions = {},
): Promise<void> {
  if (typeof reason !== 'string') {
    const problem = `gracefulShutdown() takes a reason first, such as 'SIGTERM'. It got ${show(reason)}.`
    throw new WinddownError('INVALID_FIELD', problem)
  }
  const resources = readResources(options, 'gracefulShutdown')
  // The application's own handler calls again for each signal.
  const supervisor = ownerOf(resources) ?? superviseLate(resources, options)
  supervisor.onSignal(reason)
  return supervisor.shutdown(reason)
}

function ownerOf(resources: Resource[]): Supervisor | undefined {
  const [owner, ...others] = new Set(resources.map(({ value }) => owners.get(value)))
  return others.length === 0 && owner?.isWatching ? owner : undefined
}

/** The resources have been at work unwatched. A stub has not, and is no event emitter. */
function superviseLate(resources: Resource[], options: GracefulShutdownOptions): Supervisor {
  const supervisor = supervise(resources, { ...options, signals: [] })
  const hasServed = ({ value, adapter }: Resource): boolean =>
    isSourceStage(adapter.stage) && ('on' in value || 'server' in value)
  if (resources.some(hasServed)) supervisor.lifecycle.quiet.noteEarlierWork()
  return supervisor
}

function supervise(resources: Resource[], options: GracefulShutdownOptions): Supervisor {
  const passed = Object.entries(options).filter(([key]) => key in CONTAINER_OPTIONS)
  const container = createContainer(Object.fromEntries(passed))
  container.register(Object.fromEntries(resources.map(({ name, ...rest }) => [name, rest])))
  const supervisor = new Supervisor(rootOf(container), options)
  for (const { value } of resources) owners.set(value, supervisor)
  return supervisor
}

function readResources(options: GracefulShutdownOptions, caller: string): Resource[] {
  checkFields(options, OPTIONS, () => `${caller}()`)
  const bullmq = options.bullmq ?? {}
  checkFields(bullmq, { worker: anything, queues: anything }, () => `${caller}(), bullmq`)
  const pools = named('pool', options.pool, pg())
  const closesBefore = pools.map(({ name }) => name)
  // Servers come last, so that none has been touched if something else is refused.
  return [
    ...pools,
    ...named('prisma', options.prisma, prisma()).map((client) => ({ ...client, closesBefore })),
    ...named('redis', options.redis, redis()),
    ...named('queues', bullmq.queues, bullQueue()),
    ...named('worker', bullmq.worker, bullWorker()),
    ...named('fastify', options.fastify, fastify()),
    ...named('server', options.server, http()),
  ]
}

function named(key: string, given: Some<object>, adapter: Adapter<any>): Resource[] {
  const values: (object | null | undefined)[] = Array.isArray(given) ? given : [given]
  return values.flatMap((value, index) => {
    const name = values.length > 1 ? `${key}[${index}]` : key
    return value === undefined || value === null ? [] : [{ name, value, adapter }]
  })
}
