import { show } from '../text.js'
import { type Hook, traced } from './tracing.js'

/** Whose hook it is. */
export interface Callee {
  readonly label: string
}

interface Signalled {
  readonly signal: AbortSignal
}

/** The innermost call on the stack. */
export let currentCall: Call | undefined

/** One call of one hook. Every hook of a component runs through this. */
export class Call<Context extends Signalled = Signalled> {
  /** The call that this one was made from, while it is on the stack. */
  outer: Call | undefined
  readonly context: Context
  #controller: AbortController | undefined

  /** The hook's context is `fields`, with this call's signal. */
  constructor(
    readonly owner: Callee,
    readonly hook: Hook,
    fields: Omit<Context, 'signal'> & { signal: undefined },
  ) {
    this.context = new Proxy(fields, this) as unknown as Context
  }

  get signal(): AbortSignal {
    return this.#controls.signal
  }

  /** Calls `hook` in the tracing channel. */
  run(hook: (context: Context) => unknown): unknown {
    this.outer = currentCall
    // oxlint-disable-next-line typescript/no-this-alias
    currentCall = this
    try {
      return traced(this.owner, this.hook, hook, this.context)
    } finally {
      currentCall = this.outer
      this.outer = undefined
    }
  }

  /**
   * The context's proxy trap. A signal costs more than a whole request, so it is made only for a
   * hook that reads it. A getter would be slow to define, or else be lost in `{ ...context }`.
   */
  get(fields: object, key: string | symbol): unknown {
    return key === 'signal' ? this.signal : Reflect.get(fields, key)
  }

  abort(reason?: unknown): void {
    this.#controls.abort(reason)
  }

  /** A teardown has begun while this is on the stack. */
  noteTeardown(): void {}

  describe(): string {
    return `${this.hook} of ${show(this.owner.label)}`
  }

  get #controls(): AbortController {
    return (this.#controller ??= new AbortController())
  }
}

/** The calls on the stack, innermost first. */
export function callStack(): Call[] {
  const calls: Call[] = []
  for (let call = currentCall; call; call = call.outer) calls.push(call)
  return calls
}
