import { show } from '../text.js'
import { type Hook, traced } from './tracing.js'
import type { Work } from './work.js'

/** Whose hook it is. */
export interface Callee {
  readonly label: string
}

/** One call of one hook. Every hook of a component runs through this. */
export class Call<Owner extends Callee = Callee> {
  /** The innermost call on the stack. */
  static current: Call | undefined
  /** The call that this one was made from, while it is on the stack. */
  outer: Call | undefined
  #controller: AbortController | undefined

  constructor(
    readonly owner: Owner,
    readonly hook: Hook,
    /** What it counts as, if a teardown begins while it is on the stack. */
    readonly work?: Work,
  ) {}

  get signal(): AbortSignal {
    return this.#controls.signal
  }

  /** Calls `hook` in the tracing channel. Its context is `fields`, with this call's signal. */
  run<Context extends { readonly signal: AbortSignal }>(
    hook: (context: Context) => unknown,
    fields: Omit<Context, 'signal'> & { signal: undefined },
  ): unknown {
    const context = new Proxy(fields, this) as unknown as Context
    this.outer = Call.current
    Call.current = this
    try {
      return traced(this.owner.label, this.hook, hook, context)
    } finally {
      Call.current = this.outer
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
  for (let call = Call.current; call; call = call.outer) calls.push(call)
  return calls
}
