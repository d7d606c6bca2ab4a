import { AwilixRegistrationError } from 'awilix'
import { WinddownError } from '../errors.js'
import { checkFields } from '../fields.js'
import { show } from '../text.js'
import { Component } from './component.js'
import type { Definition, Name } from './definition-types.js'
import { FIELDS } from './definition.js'
import { keep } from './keep.js'
import { alreadyBuilt, registeredTooLate, unknownName } from './mistakes.js'
import type { Scope } from './scope.js'

/** Adds all of `components`, or none if one is refused. */
export function register(scope: Scope, components: readonly Component[]): void {
  for (const component of components) assertRegistrable(scope, component)
  for (const component of components) {
    const { definition, isConstant } = component
    const registration = scope.add(component)
    // A value is closed even if nothing resolves it, so it is in its slot from the start.
    if (definition && isConstant) keep(scope.slotOf(registration), definition.value)
  }
  scope.replan()
}

/** Registers `name` again, with `fields` in place of those of its definition. */
export function override(scope: Scope, name: Name, fields: Definition): void {
  const component = scope.lookUp(name)?.component
  if (!component) throw unknownName(name, scope.registrations())
  if (!component.definition) {
    const problem = `Component ${show(name)} is an awilix resolver, which has no fields to keep.`
    throw new WinddownError('INVALID_DEFINITION', `${problem} Use register() to replace it.`)
  }
  checkFields(fields, FIELDS, () => `Component ${show(name)}`)

  const merged: Definition = { ...component.definition, ...fields }
  // The stage may have come from an adapter that a fake does without.
  if (!('stage' in fields)) {
    merged.stage = component.definition.stage ?? merged.adapter?.stage ?? component.stage
  }
  if (fields.create && !('value' in fields)) delete merged.value
  if (!fields.create && 'value' in fields) {
    // A value would be a singleton, which could not keep the edges of a scoped component.
    merged.create =
      (merged.lifetime ?? 'singleton') === 'singleton' ? undefined : () => fields.value
    if (merged.create) delete merged.value
  }
  register(scope, [new Component(name, merged, false)])
}

function assertRegistrable(scope: Scope, component: Component): void {
  const { name, definition, lifetime } = component
  const old = scope.lookUp(name)
  if (old?.home === scope && old.isUsed && old.component.definition) throw alreadyBuilt(component)
  if (scope.parent && scope.root.options.strict && lifetime === 'SINGLETON') {
    throw new AwilixRegistrationError(name, 'Cannot register a singleton on a scoped container.')
  }
  if (!definition) return
  const kept = scope.kept(name)
  if (scope.isStopped) throw registeredTooLate(component)
  if (kept && kept.state !== 'empty' && !kept.component.isConstant) throw alreadyBuilt(component)
}
