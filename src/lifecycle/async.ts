/** A step that may have finished already. Staying synchronous then saves a promise per component. */
export type Step = Promise<unknown> | undefined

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

/** Lets the promise queue turn a few times, and no timer or I/O. */
export async function spin(turns: number): Promise<void> {
  for (let turn = 0; turn < turns; turn++) await Promise.resolve()
}
