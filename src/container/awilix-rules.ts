// Where `resolve` has to answer or refuse exactly as awilix does.
import { AwilixResolutionError, createContainer, type ResolveOptions } from 'awilix'
import { cycleError } from '../graph/cycles.js'
import type { Component } from './component.js'
import type { Name } from './definition-types.js'
import { isLeakSafe, isLonger } from './edges.js'
import type { Root, Scope } from './scope.js'

/** With nothing registered, it still knows what a cradle says to names such as `toJSON`. */
export const emptyAwilix = createContainer()

/** Refuses a name that is being built already and, under `strict`, one that would be outlived. */
export function checkStack({ stack, options }: Root, name: Name, component?: Component): void {
  for (let i = 0; i < stack.length; i++) {
    if (stack[i]!.name !== name) continue
    if (component?.definition) throw cycleError([...stack.slice(i), component])
    throw new AwilixResolutionError(name, stack, 'Cyclic dependencies detected.')
  }
  if (!options.strict || !component || isLeakSafe(component)) return
  const ancestor = stack.find(({ lifetime }) => isLonger(lifetime, component.lifetime))
  if (!ancestor) return
  const problem = `Dependency '${component.label}' has a shorter lifetime than its ancestor`
  throw new AwilixResolutionError(name, stack, `${problem}: '${ancestor.label}'`)
}

export function checkLifetime({ stack }: Root, { name, lifetime }: Component): void {
  if (lifetime === 'SINGLETON' || lifetime === 'SCOPED') return
  throw new AwilixResolutionError(name, stack, `Unknown lifetime "${lifetime}"`)
}

export function unregistered(scope: Scope, name: Name, options?: ResolveOptions): unknown {
  if (name === Symbol.iterator) return () => Object.keys(scope.facade.registrations).values()
  const answer: unknown = emptyAwilix.resolve(name, { allowUnregistered: true })
  if (answer !== undefined || name === 'then' || options?.allowUnregistered) return answer
  throw new AwilixResolutionError(name, scope.root.stack)
}
