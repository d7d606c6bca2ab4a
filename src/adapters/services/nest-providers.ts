import type { Adapter, AttachContext, Attachment } from '../../lifecycle/adapter.js'
import type { CheckContext, ForceContext } from '../../lifecycle/adapter.js'
import { isSourceStage } from '../../graph/stages.js'
import { noop } from '../../lifecycle/async.js'
import * as backends from '../backends/index.js'
import type { AdapterFactory } from '../kit/index.js'
import * as stores from '../stores/index.js'
import { cron } from './cron.js'
import { isSchedulerRegistry, schedulerRegistry } from './nest-schedule.js'

export type Modules = Map<string, { providers: Map<unknown, { instance: any }> }>

const FACTORIES: AdapterFactory<any, any>[] = Object.values({ ...backends, ...stores, cron })

/**
 * What runs inside a NestJS app. Its workers and schedules are stopped before `app.close()`, whose
 * hooks would close a database under them. Its clients are only watched: those hooks close them.
 */
export class Providers {
  readonly #modules: Modules
  readonly #context: AttachContext
  readonly #seen = new WeakSet<object>()
  readonly #sources = new Set<Attachment>()
  readonly #clients: Attachment[] = []

  constructor(modules: Modules, context: AttachContext) {
    this.#modules = modules
    this.#context = context
    this.adopt()
  }

  /** Attaches to whatever has appeared since the last call. */
  adopt(): void {
    for (const { providers } of this.#modules.values()) {
      for (const { instance } of providers.values()) {
        // A @Processor keeps its BullMQ worker in a field, as services keep their clients.
        for (const thing of [instance, ...fieldsOf(instance)]) this.#adopt(thing)
      }
    }
  }

  quiesce(): void {
    this.adopt()
    for (const source of this.#sources) source.quiesce?.()
  }

  async finish(signal: AbortSignal): Promise<void> {
    this.adopt()
    // A job that is finishing may add a schedule.
    while (this.#sources.size > 0) {
      await Promise.all(
        [...this.#sources].map(async (source) => {
          await source.dispose({ signal, reason: 'close' })
          this.#sources.delete(source)
        }),
      )
    }
  }

  force(context: ForceContext): Promise<unknown> {
    return Promise.allSettled([...this.#sources].map(async (source) => source.force?.(context)))
  }

  busy(): boolean {
    return this.#clients.some((client) => client.busy?.())
  }

  async check(context: CheckContext): Promise<boolean> {
    const all = [...this.#sources, ...this.#clients]
    return !(await Promise.all(all.map(async (one) => one.check?.(context)))).includes(false)
  }

  pending(): (string | undefined)[] {
    return [...this.#sources].map((source) => source.pending?.())
  }

  #adopt(thing: unknown): void {
    if (!isObject(thing) || this.#seen.has(thing)) return
    this.#seen.add(thing)
    const context = this.#context
    const adapter = adapterFor(thing, (job) => this.#adopt(job))
    if (adapter && isSourceStage(adapter.stage)) this.#sources.add(adapter.attach(thing, context))
    else if (adapter) this.#clients.push(adapter.attach(thing, { ...context, fail: noop }))
  }
}

const isObject = (thing: unknown): thing is object => Object(thing) === thing

function adapterFor(thing: object, adopt: (job: object) => void): Adapter<any> | undefined {
  try {
    if (isSchedulerRegistry(thing)) return schedulerRegistry(adopt)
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
