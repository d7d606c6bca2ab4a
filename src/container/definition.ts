import { WinddownError } from '../errors.js'
import {
  aBoolean,
  aDuration,
  aFunction,
  anything,
  checkFields,
  isPlainObject,
  oneOf,
} from '../fields.js'
import type { Rule } from '../fields.js'
import { STAGES } from '../graph/stages.js'
import { show } from '../text.js'
import type { Definition, Name, Retry } from './definition-types.js'

/** awilix answers these itself, or they would turn the cradle or `deps` into something else. */
const RESERVED = new Set<Name>(['constructor', 'toJSON', 'then', '__proto__'])

const aStage = oneOf(STAGES)

const someNames: Rule = (value) =>
  Array.isArray(value) && value.every(isName) ? undefined : 'an array of names'

const anAdapter: Rule = (value) => {
  if (typeof value === 'function') return 'an adapter, so call the function that makes one'
  const { stage, attach } = Object(value) as Record<string, unknown>
  return aStage(stage) || aFunction(attach) ? 'an object with a stage and attach()' : undefined
}

export const FIELDS: Record<keyof Definition, Rule> = {
  create: aFunction,
  value: anything,
  dependsOn: someNames,
  closesBefore: someNames,
  start: aFunction,
  dispose: aFunction,
  force: aFunction,
  adapter: anAdapter,
  stage: aStage,
  timeoutMs: aDuration,
  lifetime: oneOf(['singleton', 'scoped', 'transient']),
  lazy: aBoolean,
  retry: (value) =>
    isPlainObject(value) || !aBoolean(value) ? undefined : 'true, or { attempts, delayMs }',
  run: aFunction,
  everyMs: aDuration,
  check: (value) => (value === false || !aFunction(value) ? undefined : 'a function, or false'),
  critical: aBoolean,
}

const RETRY_FIELDS: Record<keyof Retry, Rule> = {
  attempts: (value) =>
    value === Infinity || (Number.isInteger(value) && (value as number) > 0)
      ? undefined
      : 'a whole number from 1 up',
  delayMs: aDuration,
}

const HOOKS = ['start', 'dispose', 'force', 'adapter'] as const

export function isName(value: unknown): value is Name {
  return typeof value === 'string' || typeof value === 'symbol'
}

export function checkName(name: Name): void {
  if (!RESERVED.has(name)) return
  throw new WinddownError(
    'RESERVED_NAME',
    `The name ${show(name)} is reserved, and could never be resolved. Choose another.`,
  )
}

export function checkDefinition(
  name: Name,
  definition: unknown,
  onScope: boolean,
): asserts definition is Definition {
  if (typeof definition !== 'object' || definition === null) {
    refuse(name, `is ${show(definition)}. Pass { create }, { value } or an awilix resolver.`)
  }
  const fields = definition as Definition
  if (!('create' in fields || 'value' in fields) && !isPlainObject(fields)) {
    refuse(name, 'looks like an instance, not a definition. Pass { value: instance }.')
  }
  checkFields(fields, FIELDS, () => `Component ${show(name)}`)

  const hasValue = fields.create ? fields.value !== undefined : 'value' in fields
  if (fields.create && hasValue) refuse(name, 'has both create and value. Keep one of them.')
  if (!fields.create && !hasValue && !fields.run)
    refuse(name, 'has neither create nor value. Add one of them.')
  if (onScope && fields.lifetime === 'singleton') {
    refuse(name, 'is a singleton, but is registered on a scope. Register it on the container.')
  }
  checkLife(name, fields, onScope ? 'scoped' : fields.lifetime)
  const hook = fields.lifetime === 'transient' && HOOKS.find((field) => fields[field])
  if (hook) {
    throw new WinddownError(
      'TRANSIENT_HOOK',
      `Component ${show(name)} is transient, so nothing keeps its instances and its ${hook} ` +
        `would never run. Make it scoped or a singleton, or remove ${hook}.`,
    )
  }
}

/** The fields for start-up, loops and health. */
function checkLife(name: Name, fields: Definition, lifetime = 'singleton'): void {
  const { retry, run, everyMs, check, critical, adapter } = fields
  if (everyMs !== undefined && !run) refuse(name, 'has everyMs, but no run to repeat. Add run.')
  const field =
    lifetime !== 'singleton' &&
    ((run && 'run') || (retry && 'retry') || (check && 'check') || (critical && 'critical'))
  if (field)
    refuse(
      name,
      `is ${lifetime}, but only a singleton can have ${field}. Remove it, or make this a singleton.`,
    )
  if (critical && everyMs === undefined && !(check ?? adapter)) {
    refuse(name, 'is critical, but has nothing that could fail. Add a check, or remove critical.')
  }
  if (typeof retry === 'object')
    checkFields(retry, RETRY_FIELDS, () => `Component ${show(name)}, retry`)
}

function refuse(name: Name, problem: string): never {
  throw new WinddownError('INVALID_DEFINITION', `Component ${show(name)} ${problem}`)
}
