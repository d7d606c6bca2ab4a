import type { Method } from '../kit/index.js'

/**
 * Replaces a method of a NestJS app, which is a Proxy. It drops assignments, and each method that it
 * hands out looks itself up again when called, so `wrapMethod` would loop.
 */
export function intercept(
  app: object,
  name: string,
  replacement: (this: unknown, original: Method, ...args: any[]) => unknown,
): void {
  const original: Method =
    Object.getOwnPropertyDescriptor(app, name)?.value ?? Object.getPrototypeOf(app)[name]
  // Here `this` is the app behind the Proxy.
  function value(this: unknown, ...args: unknown[]): unknown {
    return replacement.call(this, original.bind(this), ...args)
  }
  Object.defineProperty(app, name, { value, writable: true, configurable: true })
}
