// It has to be there before a class is decorated, or the compiler's types are silently dropped.
import 'reflect-metadata'
import { WinddownError } from '../errors.js'

/** A fact that a decorator keeps about one class or prototype, and that no subclass inherits. */
export class Metadata<T> {
  constructor(private readonly key: string) {}

  get(target: object): T | undefined {
    return Reflect.getOwnMetadata(this.key, target) as T | undefined
  }

  set(target: object, value: T): void {
    Reflect.defineMetadata(this.key, value, target)
  }
}

/** `target` and all that it inherits from, nearest first. */
export function lineage<T extends object>(target: T): T[] {
  const parent = Object.getPrototypeOf(target) as T | null
  return parent ? [target, ...lineage(parent)] : [target]
}

export function misuse(problem: string): Error {
  return new WinddownError('INVALID_DEFINITION', problem)
}

/** A standard decorator is handed a context where a legacy one is handed a key, or nothing. */
export function assertLegacy(decorator: string, second: unknown): void {
  if (typeof second !== 'object') return
  throw misuse(
    `@${decorator} was compiled as a standard decorator, and those cannot inject parameters. ` +
      'Set "experimentalDecorators": true in the tsconfig.json that covers this file.',
  )
}
