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
