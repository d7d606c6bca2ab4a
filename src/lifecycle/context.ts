import type { DisposeContext, StartContext } from './adapter.js'

/** A hook's second argument. A signal costs more than the rest of a call, so it is made on demand. */
class Context {
  /** An own property, so that it survives `{ ...context }`, but with one getter for all. */
  static readonly #signal: PropertyDescriptor = {
    enumerable: true,
    get(this: Context) {
      return Context.controllerOf(this).signal
    },
  }

  declare readonly signal: AbortSignal
  #controller: AbortController | undefined

  constructor() {
    Object.defineProperty(this, 'signal', Context.#signal)
  }

  static controllerOf(context: Context): AbortController {
    return (context.#controller ??= new AbortController())
  }
}

export class Starting extends Context implements StartContext {
  constructor(readonly stopping: AbortSignal) {
    super()
  }
}

export class Disposing extends Context implements DisposeContext {
  constructor(readonly reason: string) {
    super()
  }
}

export function abort(context: Starting | Disposing, reason?: unknown): void {
  Context.controllerOf(context).abort(reason)
}
