import { WinddownError } from './errors.js'
import { show, suggest } from './text.js'

/** Returns what the value should have been, or nothing if it is fine. */
export type Rule = (value: unknown) => string | undefined

const LONGEST_TIMEOUT_MS = 2 ** 31 - 1

export const aDuration: Rule = (value) =>
  typeof value === 'number' && value >= 0 && value <= LONGEST_TIMEOUT_MS
    ? undefined
    : `a number of milliseconds from 0 to ${LONGEST_TIMEOUT_MS}`

export const aLimit: Rule = (value) =>
  value === Infinity || !aDuration(value) ? undefined : `${aDuration(value)}, or Infinity`

export const aFunction: Rule = (value) => (typeof value === 'function' ? undefined : 'a function')

export const aBoolean: Rule = (value) => (typeof value === 'boolean' ? undefined : 'true or false')

export const anything: Rule = () => undefined

export function oneOf(choices: readonly string[]): Rule {
  return (value) =>
    choices.includes(value as string) ? undefined : `one of ${choices.map(show).join(', ')}`
}

/**
 * Refuses a field that has no rule or breaks its rule. `undefined` counts as left out.
 * `owner` begins the message, and is only called when there is one.
 */
export function checkFields(
  fields: unknown,
  rules: Readonly<Record<string, Rule>>,
  owner: () => string,
): void {
  if (typeof fields !== 'object' || fields === null) {
    throw new WinddownError('INVALID_FIELD', `${owner()}: expected an object, got ${show(fields)}.`)
  }
  for (const key of Object.keys(fields)) {
    if (!Object.hasOwn(rules, key)) {
      const hint = suggest(key, Object.keys(rules))
      throw new WinddownError('UNKNOWN_FIELD', `${owner()}: unknown field ${show(key)}. ${hint}`)
    }
    const rule = rules[key]!
    const value = (fields as Record<string, unknown>)[key]
    const expected = value === undefined ? undefined : rule(value)
    if (expected !== undefined) {
      const code = rule === aDuration || rule === aLimit ? 'INVALID_DURATION' : 'INVALID_FIELD'
      throw new WinddownError(code, `${owner()}: ${key} must be ${expected}, got ${show(value)}.`)
    }
  }
}

/** An object literal from any realm, as opposed to an array or an instance of a class. */
export function isPlainObject(value: unknown): value is object {
  if (typeof value !== 'object' || value === null) return false
  const prototype: unknown = Object.getPrototypeOf(value)
  return prototype === null || Object.getPrototypeOf(prototype) === null
}
