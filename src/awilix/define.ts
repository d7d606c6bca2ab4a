import type { Definition, Name, Settled } from '../container/definition-types.js'
import type { NamedDefinition } from './inference.js'

/**
 * Types a definition that is written apart from any container, and returns it as it is. What its
 * `create` asks for is checked against each container that it is registered on.
 */
export function define<
  Made = never,
  Value = never,
  Injected extends Name = never,
  Others extends Name = never,
  Deps = Record<Injected, unknown>,
>(
  definition: NamedDefinition<Made, Value, Deps, Injected, Others, unknown>,
): NoInfer<
  Definition<
    [Made | Value] extends [never] ? unknown : Settled<Made> | Value,
    Deps,
    Injected,
    Others
  >
> {
  return definition as never
}
