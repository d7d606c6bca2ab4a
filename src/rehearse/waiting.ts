/** What `promise` gives, or `undefined` if `ms` pass first. Rejects as soon as `abort` does. */
export function within<T>(
  ms: number,
  promise: Promise<T>,
  abort?: AbortSignal,
): Promise<T | undefined> {
  let timer: NodeJS.Timeout
  let onAbort: () => void
  return new Promise<T | undefined>((resolve, reject) => {
    promise.then(resolve, reject)
    // An event that came while this process was held up gets its turn first.
    timer = setTimeout(() => setImmediate(resolve, undefined), Math.max(ms, 0))
    onAbort = () => reject(abort!.reason)
    abort?.throwIfAborted()
    abort?.addEventListener('abort', onAbort)
  }).finally(() => {
    clearTimeout(timer)
    abort?.removeEventListener('abort', onAbort)
  })
}
