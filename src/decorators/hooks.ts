import type { Definition, Name } from '../container/definition-types.js'
import type {
  CheckContext,
  DisposeContext,
  RunContext,
  StartContext,
} from '../lifecycle/adapter.js'
import { show } from '../text.js'
import { isStandard, lineage, Metadata, misuse, standardMetadataOf } from './metadata.js'

/** The first signature is that of `experimentalDecorators`, and the second the standard one. */
interface HookDecorator<Context> {
  <Method extends (context: Context) => unknown>(
    prototype: object,
    key: Name,
    descriptor: TypedPropertyDescriptor<Method>,
  ): void
  (method: (context: Context) => unknown, context: { kind: 'method'; static: false }): void
}

interface Method {
  /** What an override has in common with it. A private method has none. */
  readonly id: unknown
  /** Finds it on an instance, so that an override or a wrapper is what gets called. */
  readonly get: (instance: unknown) => (context: object) => unknown
}

const startMethods = new Metadata<Method[]>('winddown:start')
const disposeMethods = new Metadata<Method[]>('winddown:dispose')
const runMethods = new Metadata<Method[]>('winddown:run')
const checkMethods = new Metadata<Method[]>('winddown:check')

/** Makes a method part of the component's `start`. A base class's methods run first. */
export const OnStart = hookDecorator<StartContext>('OnStart', startMethods)

/** Makes a method part of the component's `dispose`. A base class's methods run last. */
export const OnDispose = hookDecorator<DisposeContext>('OnDispose', disposeMethods)

/** Makes a method the component's `run`. A class has at most one. */
export const OnRun = hookDecorator<RunContext>('OnRun', runMethods)

/** Makes a method the component's `check`. A class has at most one. */
export const OnCheck = hookDecorator<CheckContext>('OnCheck', checkMethods)

function hookDecorator<Context>(
  decorator: string,
  methods: Metadata<Method[]>,
): () => HookDecorator<Context> {
  const misplaced = (key: unknown): Error =>
    misuse(`@${decorator}() belongs on an instance method, which ${show(key)} is not.`)
  const add = (holder: object, method: Method): void =>
    methods.set(holder, [...(methods.get(holder) ?? []), method])

  const decorate = (target: object, key: unknown, descriptor?: PropertyDescriptor): void => {
    if (isStandard(key)) {
      if (key.kind !== 'method' || key.static) throw misplaced(key.name)
      const get = key.access.get as Method['get']
      return add(key.metadata!, { id: key.private ? get : key.name, get })
    }
    if (typeof target === 'function' || typeof descriptor?.value !== 'function')
      throw misplaced(key)
    add(target, { id: key, get: (instance) => (instance as Record<Name, never>)[key as Name]! })
  }
  return (...stray: unknown[]) => {
    // Where nothing checks types, the method would otherwise never be called.
    if (stray.length > 0) throw misuse(`Write @${decorator}(), with empty parentheses.`)
    return decorate
  }
}

/** The hooks that call the decorated methods. One that is overridden is still called once. */
export function hooksOf(target: Function): Pick<Definition, 'start' | 'run' | 'check' | 'dispose'> {
  const baseFirst = lineage(target.prototype as object).reverse()
  const byClass = (methods: Metadata<Method[]>): Method[][] => {
    const seen = new Set<unknown>()
    return baseFirst.map((prototype) => {
      const marked =
        methods.get(prototype) ??
        methods.get(standardMetadataOf(prototype.constructor) ?? prototype)
      return marked?.filter(({ id }) => !seen.has(id) && seen.add(id)) ?? []
    })
  }
  const only = (
    decorator: string,
    methods: Metadata<Method[]>,
  ): ((instance: unknown, context: object) => unknown) | undefined => {
    const [method, other] = byClass(methods).flat()
    if (other) throw misuse(`${target.name} has more than one @${decorator}() method. Keep one.`)
    return method && ((instance: unknown, context: object) => call(instance, method, context))
  }
  return {
    run: only('OnRun', runMethods),
    check: only('OnCheck', checkMethods),
    start: hookOf(byClass(startMethods).flat(), start),
    dispose: hookOf(byClass(disposeMethods).reverse().flat(), dispose),
  }
}

/** A lone method is called as it is, so that a synchronous one costs a request no timer. */
function hookOf<Context extends object>(
  methods: Method[],
  callAll: (instance: unknown, methods: Method[], context: Context) => Promise<void>,
): ((instance: unknown, context: Context) => unknown) | undefined {
  if (methods.length === 0) return undefined
  if (methods.length === 1) return (instance, context) => call(instance, methods[0]!, context)
  return (instance, context) => callAll(instance, methods, context)
}

async function start(instance: unknown, methods: Method[], context: StartContext): Promise<void> {
  for (const method of methods) {
    context.signal.throwIfAborted()
    await call(instance, method, context)
  }
}

/** A method that fails does not keep the others from letting go of what they hold. */
async function dispose(
  instance: unknown,
  methods: Method[],
  context: DisposeContext,
): Promise<void> {
  const errors: unknown[] = []
  for (const method of methods) {
    try {
      await call(instance, method, context)
    } catch (error) {
      errors.push(error)
    }
  }
  if (errors.length === 1) throw errors[0]
  if (errors.length > 1) throw new AggregateError(errors, 'Several @OnDispose() methods failed.')
}

function call(instance: unknown, method: Method, context: object): unknown {
  return method.get(instance).call(instance, context)
}
