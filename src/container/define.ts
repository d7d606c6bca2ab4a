import type { Definition, Name } from './definition-types.js'

/**
 * Types a definition that is written apart from any container, and returns it as it is. What its
 * `create` asks for is checked against each container that it is registered on.
 */
export function define<
  T,
  Injected extends Name = never,
  Others extends Name = never,
  Deps = Record<Injected, unknown>,
>(
  definition: Definition<T, Deps, Injected, Others>,
): NoInfer<Definition<T, Deps, Injected, Others>> {
  return definition
}
