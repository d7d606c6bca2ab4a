// It has to be there before a class is decorated, or the compiler's types are silently dropped.
import 'reflect-metadata'
import { WinddownError } from '../errors.js'

// Node has no `Symbol.metadata` yet, and without one tsc gives standard decorators no metadata.
const METADATA = ((Symbol as { metadata?: symbol }).metadata ??= Symbol.for('Symbol.metadata'))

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
export function isStandard(second: unknown): second is DecoratorContext {
  return typeof second === 'object'
}

/** The object that the standard decorators of `target`, and of no base class, were handed. */
export function standardMetadataOf(target: Function): object | undefined {
  return Object.hasOwn(target, METADATA) ? (Reflect.get(target, METADATA) as object) : undefined
}
