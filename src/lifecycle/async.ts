/** A step that may have finished already. Staying synchronous then saves a promise per component. */
export type Step = Promise<unknown> | undefined

/** Calls `next` when `step` is done: at once, if it is already. */
export function andThen<T>(step: Step, next: () => T): T | Promise<unknown> {
  return step ? awaitThen(step, next) : next()
}

async function awaitThen(step: Step, next: () => unknown): Promise<unknown> {
  await step
  return await next()
}

/** The global one may have been replaced, as by Bluebird. */
const NativePromise = (async () => {})().constructor

/** Whether `value` came from one of our own async functions. It is faster than `isPromise`. */
export function isOwnPromise(value: unknown): value is Promise<unknown> {
  return value instanceof NativePromise
}

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | null | undefined)?.then === 'function'
}

/** A promise from any library, as opposed to an instance with a `then`, such as Fastify's. */
export function isPromiseLike(value: unknown): value is PromiseLike<unknown> {
  return isThenable(value) && typeof (value as Promise<unknown>).catch === 'function'
}

export function noop(): void {}

/** Runs a callback of the user's whose failure, now or later, must not disturb the caller. */
export function contain(callback: () => unknown, onError: (error: unknown) => void): void {
  try {
    const result = callback()
    if (isThenable(result)) result.then(undefined, onError)
  } catch (error) {
    onError(error)
  }
}

/** `Promise.withResolvers`, which Node 20 lacks. */
export function deferred<T = void>(): Deferred<T> {
  let resolve!: Deferred<T>['resolve']
  let reject!: Deferred<T>['reject']
  const promise = new Promise<T>((onValue, onError) => {
    resolve = onValue
    reject = onError
  })
  return { promise, resolve, reject }
}

export interface Deferred<T> {
  readonly promise: Promise<T>
  readonly resolve: (value: T) => void
  readonly reject: (error: unknown) => void
}

/** Lets the promise queue turn, but no timer or I/O: enough for what waits on nothing to settle. */
export async function spin(): Promise<void> {
  for (let turn = 0; turn < 20; turn++) await Promise.resolve()
}
