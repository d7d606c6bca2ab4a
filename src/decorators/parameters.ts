import type { Name } from '../container/definition-types.js'
import { isName } from '../container/definition.js'
import { count, show } from '../text.js'
import { isStandard, lineage, Metadata, misuse } from './metadata.js'

export const componentName = new Metadata<Name>('winddown:name')
const injectedNames = new Metadata<(Name | undefined)[]>('winddown:inject')
const emittedTypes = new Metadata<unknown[]>('design:paramtypes')

/** Says which component a constructor parameter gets. */
export function Inject(name: Name): (target: object, key: undefined, index: number) => void {
  if (!isName(name)) {
    throw misuse(`@Inject takes a name, as in @Inject('db'). It got ${show(name)}.`)
  }
  return (target, key: unknown, index) => {
    if (isStandard(key)) {
      throw misuse(
        `@Inject(${show(name)}) was compiled as a standard decorator, and those cannot mark a parameter. ` +
          `List the names in @Component's dependsOn, or set "experimentalDecorators": true in tsconfig.json.`,
      )
    }
    if (key !== undefined) {
      throw misuse(
        `@Inject(${show(name)}) belongs on a constructor parameter, not on ${show(key)}.`,
      )
    }
    const names = injectedNames.get(target) ?? []
    names[index] = name
    injectedNames.set(target, names)
  }
}

/** The name behind each constructor parameter. One that is left to its default value has none. */
export function parametersOf(target: Function): (Name | undefined)[] {
  const owner = lineage(target).find(hasOwnConstructor)
  if (!owner) return []
  const injected = injectedNames.get(owner) ?? []
  const types = emittedTypes.get(owner)
  const length = Math.max(owner.length, injected.length, types?.length ?? 0)
  const names = Array.from({ length }, (_, index) => {
    const name = injected[index] ?? componentName.get(Object(types?.[index]) as object)
    if (name !== undefined || index >= owner.length) return name
    throw misuse(
      `Component ${show(componentName.get(target))}: nothing says what to pass as parameter ` +
        `${index + 1} of ${owner.name}'s constructor. ${whyUnknown(owner, index)}`,
    )
  })
  return names.slice(0, names.findLastIndex(isName) + 1)
}

/** Standard decorators cannot mark a parameter, so the constructor gets `dependsOn` in order. */
export function listedParameters(target: Function, dependsOn: readonly Name[]): readonly Name[] {
  const length = lineage(target).find(hasOwnConstructor)?.length ?? 0
  if (length <= dependsOn.length) return dependsOn
  throw misuse(
    `Component ${show(componentName.get(target))}: its constructor takes ${count(length, 'parameter')}, but its ` +
      `dependsOn has ${count(dependsOn.length, 'name')}. With standard decorators, list one for each, in order.`,
  )
}

/** Only its source tells a class that inherits its constructor from one that takes nothing. */
function hasOwnConstructor(target: object): boolean {
  if (injectedNames.get(target)) return true
  if (typeof target !== 'function') return false
  const source = Function.prototype.toString.call(target)
  // A plain function as a base, such as EventEmitter, takes options and nothing to inject.
  if (!/^class\b/.test(source)) return componentName.get(target) !== undefined
  if (target.length > 0) return true
  // Mixins have a constructor that passes everything on, and compilers write one to set up fields.
  return /\bconstructor\s*\(/.test(source) && !/\bsuper\(\.\.\./.test(source)
}

function whyUnknown(owner: Function, index: number): string {
  const types = emittedTypes.get(owner)
  const fix = "Put @Inject('name') on the parameter"
  if (!types) {
    return componentName.get(owner) !== undefined || injectedNames.get(owner)
      ? 'The compiler emitted no types: tsx and esbuild never do, and tsc needs ' +
          `"emitDecoratorMetadata". ${fix}.`
      : `${owner.name} has no decorator. ${fix}, or give the subclass a constructor of its own.`
  }
  const type = types[index]
  return typeof type === 'function' && type !== Object
    ? `Its type, ${type.name}, has no @Component. ${fix}.`
    : `Its type is an interface, a union, or a class caught in a circular import. ${fix}.`
}
