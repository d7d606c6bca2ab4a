/** A signal costs more than the rest of a hook's call, so it is made on demand. */
const controllers = new WeakMap<object, AbortController>()

/** An own property, so that it survives `{ ...context }`, but with one getter for all. */
const SIGNAL: PropertyDescriptor = {
  enumerable: true,
  get(this: object) {
    return controllerOf(this).signal
  },
}

/** Makes `fields` a hook's second argument. */
export function withSignal<T extends object>(fields: T): T & { readonly signal: AbortSignal } {
  return Object.defineProperty(fields, 'signal', SIGNAL) as T & { signal: AbortSignal }
}

export function abort(context: { readonly signal: AbortSignal }, reason?: unknown): void {
  controllerOf(context).abort(reason)
}

function controllerOf(context: object): AbortController {
  if (!controllers.has(context)) controllers.set(context, new AbortController())
  return controllers.get(context)!
}
