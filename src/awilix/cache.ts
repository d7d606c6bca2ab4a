import type { CacheEntry } from 'awilix'
import { Component } from '../container/component.js'
import type { Name } from '../container/definition-types.js'
import type { Scope, Slot } from '../container/scope.js'
import { resolverOf } from './registrations.js'

/** awilix's `cache`, as a view of a scope's slots. It holds nothing itself. */
export class Cache extends Map<Name, CacheEntry> {
  readonly #scope: Scope

  constructor(scope: Scope) {
    super()
    this.#scope = scope
  }

  override get(name: Name): CacheEntry | undefined {
    const slot = this.#slot(name)
    return slot && { resolver: resolverOf(slot.component), value: slot.value }
  }

  override has(name: Name): boolean {
    return this.#slot(name) !== undefined
  }

  override set(name: Name, { value }: CacheEntry): this {
    const component = new Component(name, { lifetime: 'SINGLETON', resolve: () => value }, false)
    this.#scope.renew({ component, home: this.#scope, isUsed: true, slot: undefined }).fill(value)
    return this
  }

  /** The instance is still closed in its turn. A definition keeps its one instance. */
  override delete(name: Name): boolean {
    const slot = this.#slot(name)
    if (!slot?.component.resolver) return false
    this.#scope.renew(slot.registration)
    return true
  }

  override clear(): void {
    for (const name of this.keys()) this.delete(name)
  }

  override get size(): number {
    return this.#copy().size
  }

  override keys = (): MapIterator<Name> => this.#copy().keys()
  override values = (): MapIterator<CacheEntry> => this.#copy().values()
  override entries = (): MapIterator<[Name, CacheEntry]> => this.#copy().entries();
  override [Symbol.iterator] = this.entries
  override forEach: Map<Name, CacheEntry>['forEach'] = (...args) => this.#copy().forEach(...args)

  #slot(name: Name): Slot | undefined {
    const slot = this.#scope.kept(name)
    return slot?.hasValue && !this.#scope.isStopped ? slot : undefined
  }

  #copy(): Map<Name, CacheEntry> {
    const slots = this.#scope.slots().filter((slot) => this.#slot(slot.component.name) === slot)
    const names = slots.sort((a, b) => a.age - b.age).map(({ component }) => component.name)
    return new Map(names.map((name) => [name, this.get(name)!]))
  }
}
