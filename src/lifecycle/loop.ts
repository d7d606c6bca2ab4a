import type { RunContext, Track } from './adapter.js'
import { deferred } from './async.js'
import { awaitHookOf } from './awaiters.js'
import { Call, type Callee } from './call.js'
import { sleep } from './clock.js'
import type { Emitter } from './events.js'
import type { Quiet } from './quiet/quiet.js'

/** What a loop needs of its container. */
interface Host {
  readonly events: Emitter
  readonly quiet: Quiet
  readonly track: Track
  fail(error: unknown, name: string): void
}

/** A component's `run`: one long call, or with `everyMs` one call after another. */
export class Loop {
  /** Set from a repeated call that throws until one succeeds. */
  failure: { readonly error: unknown } | undefined
  /** The latest call. Each has a signal of its own, so that listeners on it cannot pile up. */
  #call: Call | undefined
  readonly #stopped = new AbortController()
  /** It is there before the first call, which may itself begin the teardown. */
  readonly #ended = deferred()

  constructor(
    private readonly owner: Callee,
    private readonly hook: (context: RunContext) => unknown,
    private readonly host: Host,
  ) {}

  begin(everyMs: number | undefined): void {
    const running = everyMs === undefined ? this.#runOnce() : this.#repeat(everyMs)
    void running.then(this.#ended.resolve)
  }

  /** Aborts its signal. Resolves when the call under way has ended, or when `giveUp` aborts. */
  stop(giveUp: AbortSignal): Promise<void> {
    this.#stopped.abort()
    this.#call?.abort()
    return new Promise((resolve) => {
      giveUp.addEventListener('abort', () => resolve())
      void this.#ended.promise.then(resolve)
    })
  }

  async #runOnce(): Promise<void> {
    const failure = await this.#callHook()
    if (failure) this.host.fail(failure.error, this.owner.label)
  }

  async #repeat(everyMs: number): Promise<void> {
    const { signal } = this.#stopped
    while (!signal.aborted) {
      this.failure = await this.#callHook()
      const name = this.owner.label
      if (this.failure)
        this.host.events.emit('warning', { name, message: 'run failed', ...this.failure })
      await sleep(everyMs, signal)
    }
  }

  /** Like a request or a job, a call may leave work behind. */
  async #callHook(): Promise<{ error: unknown } | undefined> {
    const { quiet, track } = this.host
    const call = (this.#call = new Call<RunContext>(this.owner, 'run', {
      signal: undefined,
      track,
    }))
    quiet.noteWork()
    try {
      await awaitHookOf(this.owner, call.run(this.hook))
      return undefined
    } catch (error) {
      return isAbort(error, call.signal) ? undefined : { error }
    } finally {
      quiet.noteWork()
    }
  }
}

/** Libraries throw the signal's reason, or wrap it, or throw an error of their own. */
function isAbort(error: unknown, signal: AbortSignal): boolean {
  const { name, code, cause } = Object(error) as Record<string, unknown>
  return (
    signal.aborted && (name === 'AbortError' || code === 'ERR_CANCELED' || cause === signal.reason)
  )
}
