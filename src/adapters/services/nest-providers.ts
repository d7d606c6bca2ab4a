import { isSourceStage, type Stage } from '../../graph/stages.js'
import type { Adapter, AttachContext, Attachment } from '../../lifecycle/adapter.js'
import type { CheckContext, ForceContext } from '../../lifecycle/adapter.js'
import { noop } from '../../lifecycle/async.js'
import { bullQueue, bullWorker, pg, prisma, redis } from '../backends/index.js'
import { type AdapterFactory, has } from '../kit/index.js'
import { socketIo, ws } from '../servers/index.js'
import * as stores from '../stores/index.js'
import { cron } from './cron.js'
import { isSchedulerRegistry, schedulerRegistry } from './nest-schedule.js'

/** Where an app keeps its providers, and the servers of its WebSocket gateways. */
export interface Parts {
  readonly container: {
    getModules(): Map<string, { providers: Map<unknown, { instance: unknown }> }>
  }
  readonly socketModule?: {
    socketsContainer?: { getAll(): Map<string, { server: unknown }> }
  } | null
}

const FACTORIES: AdapterFactory<any, any>[] = [
  bullQueue,
  bullWorker,
  pg,
  prisma,
  redis,
  ...Object.values(stores),
  cron,
  socketIo,
  ws,
]

/** A queue of @nestjs/bull also runs the jobs. `pause(true)` waits for them, in this process only. */
const bull: Adapter<{ pause(isLocal: boolean): Promise<void> }> = {
  stage: 'worker',
  attach: (queue) => ({ dispose: () => queue.pause(true), pending: () => 'a Bull queue' }),
}

/**
 * What runs inside a NestJS app. Its gateways, workers and schedules are stopped before `app.close()`,
 * whose hooks would close a database under them. Its clients are only watched: those hooks close them.
 */
export class Providers {
  readonly #app: Parts
  readonly #context: AttachContext
  readonly #seen = new WeakSet<object>()
  /** Those that have yet to finish. */
  readonly #sources = new Map<Attachment, Stage>()
  readonly #clients: Attachment[] = []

  constructor(app: Parts, context: AttachContext) {
    this.#app = app
    this.#context = context
    this.adopt()
  }

  /** Attaches to whatever has appeared since the last call. */
  adopt(): void {
    const { container, socketModule } = this.#app
    for (const { server } of socketModule?.socketsContainer?.getAll().values() ?? [])
      this.#adopt(server)
    for (const { providers } of container.getModules().values()) {
      for (const { instance } of providers.values()) {
        // A @Processor keeps its BullMQ worker in a field, as services keep their clients.
        for (const thing of [instance, ...fieldsOf(instance)]) this.#adopt(thing)
      }
    }
  }

  quiesce(): void {
    this.adopt()
    for (const source of this.#sources.keys()) source.quiesce?.()
  }

  async finish(stage: Stage, signal: AbortSignal): Promise<void> {
    const due = [...this.#sources.keys()].filter((source) => this.#sources.get(source) === stage)
    if (due.length === 0) return
    await Promise.all(
      due.map(async (source) => {
        await source.dispose({ signal, reason: 'close' })
        this.#sources.delete(source)
      }),
    )
    // A job that was finishing may have added a schedule.
    await this.finish(stage, signal)
  }

  /** `app.close()` would close them again, and in NestJS 11 fail over that. */
  forgetGateways(): void {
    const hosts = this.#app.socketModule?.socketsContainer?.getAll()
    hosts?.forEach(({ server }, key) => {
      if (ws.recognises(server) || socketIo.recognises(server)) hosts.delete(key)
    })
  }

  force(context: ForceContext): Promise<unknown> {
    return Promise.allSettled([...this.#sources.keys()].map(async (one) => one.force?.(context)))
  }

  busy(): boolean {
    return this.#clients.some((client) => client.busy?.())
  }

  async check(context: CheckContext): Promise<boolean> {
    const all = [...this.#sources.keys(), ...this.#clients]
    return !(await Promise.all(all.map(async (one) => one.check?.(context)))).includes(false)
  }

  pending(): (string | undefined)[] {
    const busy = this.#clients.filter((client) => client.busy?.())
    return [...this.#sources.keys(), ...busy].map((one) => one.pending?.())
  }

  #adopt(thing: unknown): void {
    if (!isObject(thing) || this.#seen.has(thing)) return
    this.#seen.add(thing)
    const adapter = adapterFor(thing, (job) => this.#adopt(job))
    if (!adapter) return
    const { stage, attach } = adapter
    if (isSourceStage(stage)) this.#sources.set(attach(thing, this.#context), stage)
    // The application may close a client by itself at any time, which is no failure.
    else this.#clients.push(attach(thing, { ...this.#context, fail: noop }))
  }
}

const isObject = (thing: unknown): thing is object => Object(thing) === thing

function adapterFor(thing: object, adopt: (job: object) => void): Adapter<any> | undefined {
  try {
    if (isSchedulerRegistry(thing)) return schedulerRegistry(adopt)
    if (has(thing, 'process', 'isReady', 'whenCurrentJobsFinished')) return bull
    return FACTORIES.find((factory) => factory.recognises(thing))?.()
  } catch {
    // A provider may be a proxy that can only be read during a request.
    return undefined
  }
}

/** Runs no getter and no proxy's trap, and does not search a table of data. */
function fieldsOf(thing: unknown): unknown[] {
  const { isProxy } = process.getBuiltinModule('node:util').types
  if (!isObject(thing) || isProxy(thing) || Symbol.iterator in thing) return []
  return Object.values(Object.getOwnPropertyDescriptors(thing)).map(({ value }) => value)
}
