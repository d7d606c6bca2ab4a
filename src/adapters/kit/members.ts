export type Method = (this: any, ...args: any[]) => any

/** Whether `thing` has all of these members, its own or inherited. `'a.b'` is a path. */
export function has(thing: unknown, ...paths: readonly string[]): boolean {
  return paths.every((path) => {
    const keys = path.split('.')
    const last = keys.pop()!
    return last in Object(keys.reduce((owner, key) => Object(owner)[key], thing))
  })
}

/** Replaces a method of one object, never of its class. `original` is bound to the object. */
export function wrapMethod<T extends object>(
  target: T,
  name: keyof T,
  wrap: (original: Method) => Method,
): void {
  const value = wrap((target[name] as Method).bind(target))
  Object.defineProperty(target, name, { value, writable: true, configurable: true })
}
