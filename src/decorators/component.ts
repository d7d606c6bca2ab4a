import { COMPONENT_CLASS } from '../container/component.js'
import type { ComponentClass, Definition, Name } from '../container/definition-types.js'
import { isName } from '../container/definition.js'
import { anything, checkFields, type Rule } from '../fields.js'
import type { Adapter, CheckContext, ForceContext, RunContext } from '../lifecycle/adapter.js'
import { show } from '../text.js'
import { hooksOf } from './hooks.js'
import { isStandard, misuse } from './metadata.js'
import { componentName, listedParameters, parametersOf } from './parameters.js'

/** The fields of a definition that the class itself does not supply. */
export interface ComponentOptions<T = unknown> extends Omit<
  Definition<T, never, Name, Name>,
  'create' | 'value' | 'start' | 'dispose' | 'adapter' | 'force' | 'run' | 'check'
> {
  // Unlike a definition's, these are where `T` is inferred from, to be checked against the class.
  adapter?: Adapter<T>
  force?: (instance: T, context: ForceContext) => unknown
  run?: (instance: T, context: RunContext) => unknown
  check?: ((instance: T, context: CheckContext) => unknown) | false
}

/** Their values are checked with the rest of the definition, when the class is registered. */
const OPTIONS: Record<keyof ComponentOptions, Rule> = {
  dependsOn: (value) => (Array.isArray(value) ? undefined : 'an array of names'),
  closesBefore: anything,
  force: anything,
  adapter: anything,
  stage: anything,
  timeoutMs: anything,
  lifetime: anything,
  lazy: anything,
  retry: anything,
  run: anything,
  everyMs: anything,
  check: anything,
  critical: anything,
}

/** Lets `container.register(TheClass)` register the class as `name`. */
export function Component<T>(
  name: Name,
  options: ComponentOptions<T> = {},
): (target: ComponentClass<NoInfer<T>>, context?: { readonly kind: 'class' }) => void {
  if (!isName(name)) {
    throw misuse(`@Component takes a name, as in @Component('db'). It got ${show(name)}.`)
  }
  checkFields(options, OPTIONS, () => `@Component(${show(name)})`)
  return (target, context?: unknown) => {
    if (isStandard(context) ? context.kind !== 'class' : context !== undefined) {
      throw misuse(`@Component(${show(name)}) belongs on a class.`)
    }
    const parameters = (): readonly (Name | undefined)[] =>
      context ? listedParameters(target, options.dependsOn ?? []) : parametersOf(target)
    componentName.set(target, name)
    Object.defineProperty(target, COMPONENT_CLASS, {
      value: () => [name, definitionOf(target, options, parameters())],
    })
  }
}

function definitionOf<T>(
  target: ComponentClass<T>,
  options: ComponentOptions<T>,
  parameters: readonly (Name | undefined)[],
): Definition {
  return {
    ...hooksOf(target),
    ...(options as Definition),
    dependsOn: [...new Set([...parameters.filter(isName), ...(options.dependsOn ?? [])])],
    create: (deps) =>
      Reflect.construct(
        target,
        parameters.map((name) => (name === undefined ? undefined : deps[name])),
      ) as T,
  }
}
