/** Puts `replacement` in front of a method of one object. Returns how to take it away again. */
export function override<T extends object, K extends keyof T>(
  target: T,
  key: K,
  replacement: T[K],
): () => void {
  const own = Object.getOwnPropertyDescriptor(target, key)
  target[key] = replacement
  return () => {
    // Whoever has wrapped ours since would lose their wrapper with it.
    if (target[key] !== replacement) return
    if (own) Object.defineProperty(target, key, own)
    else delete target[key]
  }
}

export type Method = (...args: never[]) => unknown

/**
 * Returns how to find the method that an override is about to hide. An inherited one is looked up
 * at each call: OpenTelemetry patches prototypes when it is enabled, and Express swaps them.
 */
export function hiddenMethod<K extends string>(target: Record<K, Method>, key: K): () => Method {
  if (!Object.hasOwn(target, key)) return () => Object.getPrototypeOf(target)[key]
  const own = target[key]
  return () => own
}

/** Has `listener` called before each call of a method of one object. */
export function beforeEachCall<K extends string>(
  target: Record<K, Method>,
  key: K,
  listener: () => void,
): void {
  const method = hiddenMethod(target, key)
  target[key] = (...args) => {
    listener()
    return method().apply(target, args)
  }
}
