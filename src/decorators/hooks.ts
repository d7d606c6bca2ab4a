import type { Definition, Name } from '../container/definition-types.js'
import type { DisposeContext, StartContext } from '../lifecycle/adapter.js'
import { show } from '../text.js'
import { assertLegacy, lineage, Metadata, misuse } from './metadata.js'

type HookDecorator<Context> = <Method extends (context: Context) => unknown>(
  prototype: object,
  key: Name,
  descriptor: TypedPropertyDescriptor<Method>,
) => void

const startMethods = new Metadata<Name[]>('winddown:start')
const disposeMethods = new Metadata<Name[]>('winddown:dispose')

/** Makes a method part of the component's `start`. A base class's methods run first. */
export const OnStart = hookDecorator<StartContext>('OnStart', startMethods)

/** Makes a method part of the component's `dispose`. A base class's methods run last. */
export const OnDispose = hookDecorator<DisposeContext>('OnDispose', disposeMethods)

function hookDecorator<Context>(
  decorator: string,
  methods: Metadata<Name[]>,
): () => HookDecorator<Context> {
  return (...stray: unknown[]) => {
    // Where nothing checks types, the method would otherwise never be called.
    if (stray.length > 0) throw misuse(`Write @${decorator}(), with empty parentheses.`)
    return (prototype, key, descriptor) => {
      assertLegacy(decorator, key)
      if (typeof prototype === 'function' || typeof descriptor?.value !== 'function') {
        throw misuse(`@${decorator}() belongs on an instance method, which ${show(key)} is not.`)
      }
      methods.set(prototype, [...(methods.get(prototype) ?? []), key])
    }
  }
}

/** The hooks that call the decorated methods. One that is overridden is still called once. */
export function hooksOf(prototype: object): Pick<Definition, 'start' | 'dispose'> {
  const baseFirst = lineage(prototype).reverse()
  const keysOf = (methods: Metadata<Name[]>): Name[][] => {
    const seen = new Set<Name>()
    return baseFirst.map(
      (each) => methods.get(each)?.filter((key) => !seen.has(key) && seen.add(key)) ?? [],
    )
  }
  return {
    start: hookOf(keysOf(startMethods).flat(), start),
    dispose: hookOf(keysOf(disposeMethods).reverse().flat(), dispose),
  }
}

/** A lone method is called as it is, so that a synchronous one costs a request no timer. */
function hookOf<Context extends object>(
  keys: Name[],
  callAll: (instance: unknown, keys: Name[], context: Context) => Promise<void>,
): ((instance: unknown, context: Context) => unknown) | undefined {
  if (keys.length === 0) return undefined
  if (keys.length === 1) return (instance, context) => call(instance, keys[0]!, context)
  return (instance, context) => callAll(instance, keys, context)
}

async function start(instance: unknown, keys: Name[], context: StartContext): Promise<void> {
  for (const key of keys) {
    context.signal.throwIfAborted()
    await call(instance, key, context)
  }
}

/** A method that fails does not keep the others from letting go of what they hold. */
async function dispose(instance: unknown, keys: Name[], context: DisposeContext): Promise<void> {
  const errors: unknown[] = []
  for (const key of keys) {
    try {
      await call(instance, key, context)
    } catch (error) {
      errors.push(error)
    }
  }
  if (errors.length === 1) throw errors[0]
  if (errors.length > 1) throw new AggregateError(errors, 'Several @OnDispose() methods failed.')
}

function call(instance: unknown, key: Name, context: object): unknown {
  return (instance as Record<Name, (context: object) => unknown>)[key]!(context)
}
