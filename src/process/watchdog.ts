import { subscribe, unsubscribe } from 'node:diagnostics_channel'
import type { Worker } from 'node:worker_threads'
import type { Lifecycle } from '../lifecycle/lifecycle.js'
import type { HookTrace } from '../lifecycle/tracing.js'
import { show } from '../text.js'
import { WATCHDOG_THREAD } from './watchdog-thread.js'

const NOTE_BYTES = 1024
const MOST_SUSPECTS = 8

/** A thread that loads none of the application's preloads, and is not piped to its output. */
const ON_ITS_OWN = { execArgv: [], env: {}, stdout: true, stderr: true }

/** Kills a process whose event loop is blocked past the deadline, which only a thread can do. */
export class Watchdog {
  /** Who may be blocking the loop. It is kept up to date, as a blocked thread cannot be asked. */
  readonly #note = Buffer.from(new SharedArrayBuffer(NOTE_BYTES))
  readonly #thread: Worker
  readonly #lifecycles = new Set<Lifecycle>()
  readonly #closing = new Set<string>()
  readonly #subscriptions: (() => void)[] = []

  /** Starts one, unless a debugger may be what stops the loop. */
  static start(onError: (error: unknown) => void): Watchdog | undefined {
    try {
      const isDebugged =
        process.features.inspector && process.getBuiltinModule('node:inspector').url()
      return isDebugged ? undefined : new Watchdog(onError)
    } catch (error) {
      onError(error)
      return undefined
    }
  }

  private constructor(onError: (error: unknown) => void) {
    const { Worker } = process.getBuiltinModule('node:worker_threads')
    const options = { ...ON_ITS_OWN, eval: true, workerData: this.#note.buffer }
    const thread = (this.#thread = new Worker(WATCHDOG_THREAD, options))
    thread.on('message', () => thread.postMessage(null)).on('error', onError)
    thread.unref()
    subscribe('tracing:winddown:start', this.#noteHook)
    subscribe('tracing:winddown:end', this.#noteSuspects)
  }

  /** Covers `lifecycle` too, and moves the deadline to `leftMs` from now. */
  watch(lifecycle: Lifecycle, leftMs: number): void {
    this.#thread.postMessage(leftMs)
    this.#lifecycles.add(lifecycle)
    this.#subscriptions.push(
      lifecycle.events.on('component:disposing', ({ name }) => this.#closing.add(name)),
      lifecycle.events.on('component:disposed', ({ name }) => {
        this.#closing.delete(name)
        this.#noteSuspects()
      }),
    )
    this.#noteSuspects()
  }

  stop(): void {
    unsubscribe('tracing:winddown:start', this.#noteHook)
    unsubscribe('tracing:winddown:end', this.#noteSuspects)
    this.#subscriptions.forEach((cancel) => cancel())
    void this.#thread.terminate()
  }

  readonly #noteHook = (trace: unknown): void => {
    const { hook, name } = trace as HookTrace
    this.#write(`${hook} of ${show(name)}`)
  }

  /** No hook is on the stack, but any that is waiting may wake up and block. */
  readonly #noteSuspects = (): void => {
    const works = Array.from(this.#lifecycles, ({ work }) => work)
    const total = works.reduce((sum, { tasks }) => sum + tasks.size, this.#closing.size)
    if (total > MOST_SUSPECTS) return this.#write(`one of ${total} hooks and tasks`)
    const hooks = Array.from(this.#closing, (name) => `dispose of ${show(name)}`)
    const suspects = [...hooks, ...works.flatMap((work) => work.describe())]
    this.#write(suspects.join(' or ') || 'code outside any hook')
  }

  #write(text: string): void {
    this.#note[this.#note.write(text, 0, NOTE_BYTES - 1)] = 0
  }
}
