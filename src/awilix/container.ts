import type { Definition, Name } from '../container/definition-types.js'
import { CONTAINER_OPTIONS, type ContainerOptions } from '../container/options.js'
import { override } from '../container/register.js'
import { createRoot } from '../container/root.js'
import { type Root, Scope } from '../container/scope.js'
import { forecast, start } from '../container/start.js'
import { WinddownError } from '../errors.js'
import { checkFields } from '../fields.js'
import { logEvents } from '../report/log-events.js'
import { show } from '../text.js'
import { viewOf } from './cradle.js'
import { Facade, SCOPE } from './facade.js'
import type { Container } from './types.js'

/** An awilix container that starts its components in order, and closes them in order and in time. */
export function createContainer<Cradle extends object = {}>(
  options: ContainerOptions = {},
): Container<Cradle> {
  checkFields(options, CONTAINER_OPTIONS, () => 'createContainer()')
  const root = createRoot(options, viewOf)
  const { scope, lifecycle } = root
  const container = new Facade(scope)
  if (options.logger) logEvents(lifecycle, options.logger)
  const members = {
    stopping: lifecycle.stopping,
    get state() {
      return lifecycle.state
    },
    get report() {
      return lifecycle.report
    },
    get startReport() {
      return lifecycle.startReport
    },
    health: () => lifecycle.health.report(),
    fail: (error: unknown) => lifecycle.fail(error),
    override(name: Name, fields: Definition) {
      override(scope, name, fields)
      return container
    },
    start: (...names: Name[]) => start(root, names),
    plan: () => forecast(root).map((level) => [...new Set(level.map(({ label }) => label))]),
    on: lifecycle.events.on.bind(lifecycle.events),
    track: lifecycle.track,
  }
  Object.defineProperties(container, Object.getOwnPropertyDescriptors(members))
  return container as unknown as Container<Cradle>
}

/** The inside of a container, for the layers above this one. */
export function rootOf(container: object): Root {
  const scope: unknown = Reflect.get(Object(container), SCOPE)
  if (scope instanceof Scope && !scope.parent) return scope.root
  throw new WinddownError(
    'INVALID_FIELD',
    `Expected a container from winddown's createContainer(), got ${scope ? 'a scope' : show(container)}.`,
  )
}
