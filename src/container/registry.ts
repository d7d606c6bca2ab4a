import type { AwilixContainer, ResolveOptions } from 'awilix'
import type { StopOptions } from '../lifecycle/lifecycle.js'
import type { Teardown } from '../lifecycle/teardown.js'
import { makeReady } from '../lifecycle/startup.js'
import type { Task } from '../lifecycle/work.js'
import { show } from '../text.js'
import { claim, type Closers } from './closers.js'
import { type Component, readComponents } from './component.js'
import { Facade } from './facade.js'
import { readyHiddenNeeds } from './injection.js'
import { KeptSlot } from './kept-slot.js'
import { alreadyBuilt, disposed, registeredTooLate } from './mistakes.js'
import { ResolverSlot } from './resolver-slot.js'
import type { Root } from './root.js'
import type { Slot } from './slot.js'
import { toAwilix } from './to-awilix.js'
import { TransientSlot } from './transient-slot.js'
import type { Name } from './types.js'

/** What winddown knows about one awilix container or scope: its components and their slots. */
export abstract class Registry {
  abstract readonly root: Root
  abstract readonly teardown: Teardown | undefined
  /** Whether it, or the container that it is a scope of, has begun to stop. */
  abstract readonly isStopping: boolean
  abstract readonly isStopped: boolean
  readonly isScope: boolean
  readonly container: AwilixContainer
  closers: Closers | undefined
  #components: Map<Name, Component> | undefined
  /** Its slots for components that were registered elsewhere. */
  #guests: Map<Component | Name, Slot> | undefined
  #registrations = 0

  constructor(
    readonly awilix: AwilixContainer,
    readonly parent: Registry | undefined,
  ) {
    this.isScope = parent !== undefined
    this.container = new Facade(this) as unknown as AwilixContainer
  }

  abstract createScope(): Registry
  abstract dispose(options: StopOptions): Promise<void>

  /** Changes whenever a name may have come to mean something else here. */
  get revision(): number {
    return this.#registrations + (this.parent?.revision ?? 0)
  }

  register(first: unknown, second: unknown): void {
    const components = readComponents(first, second, this)
    components.forEach((component) => this.#assertRegistrable(component))
    components.forEach((component) => this.#add(component))
  }

  /** Resolves through awilix, and records the edge from `reader`. */
  read(name: Name, options?: ResolveOptions, reader = this.root.building): unknown {
    if (reader !== undefined) {
      if (reader.owner.isStopping && reader === this.root.building) this.#assertOpen(reader, name)
      reader.learn(name)
    }
    return this.fetch(name, options)
  }

  fetch(name: Name, options?: ResolveOptions): unknown {
    if (this.isStopped) throw disposed(name)
    return this.awilix.resolve(name, options)
  }

  async resolveAsync(name: Name): Promise<unknown> {
    const slot = this.find(name)
    if (!slot || this.isStopped) return this.fetch(name)
    const { building } = this.root
    if (building) {
      building.learn(name)
      if (building.component.definition) building.assertAcyclic()
    }
    const step = makeReady([slot])
    if (step) {
      this.waitFor({ describe: () => `resolveAsync(${show(name)})` }, step)
      await step
    }
    const instance = slot.supply(this, true)
    if (!slot.component.resolver) return instance
    const settled: unknown = await instance
    await readyHiddenNeeds([slot])
    return settled
  }

  lookUp(name: Name): Component | undefined {
    return this.#components?.get(name) ?? this.parent?.lookUp(name)
  }

  names(): string[] {
    return Object.keys(this.awilix.registrations)
  }

  /** The slot that `name` means here. */
  find(name: Name): Slot | undefined {
    const component = this.lookUp(name)
    return component && this.slotOf(component)
  }

  /** The slots of those among `names` that are registered. */
  findAll(names: readonly Name[]): Slot[] {
    const slots = names.map((name) => this.find(name))
    return slots.includes(undefined) ? slots.filter((slot) => !!slot) : (slots as Slot[])
  }

  slotOf(component: Component): Slot {
    const { lifetime, isConstant, home } = component
    const owner = lifetime === 'SINGLETON' ? this.root : isConstant ? home : this
    if (owner === home && component.slot) return component.slot
    const slot = owner.#ownSlot(component)
    const fits = slot && (slot.component === component || slot.built || slot.arriving)
    return fits ? slot : owner.renew(component)
  }

  /** Every slot that it owns, in the order of registration. */
  slots(): Slot[] {
    const slots: Slot[] = []
    const add = (newest: Slot | undefined): void => {
      for (let slot = newest; slot; slot = slot.previous) slots.push(slot)
    }
    this.#components?.forEach((component) => add(component.slot))
    this.#guests?.forEach(add)
    return slots
  }

  /** Gives `component` an empty slot, in place of the one that `replaced` has. */
  renew(component: Component, replaced = component): Slot {
    const slot = createSlot(component, this)
    const old = this.#ownSlot(replaced)
    if (old) {
      this.#registrations++
      old.isReplaced = true
      slot.previous = old.built || old.arriving ? old : old.previous
      // What a transient built lives on in its dependents, and so do its edges.
      if (old.lifetime === 'TRANSIENT') slot.learnt = old.learnt
    }
    if (component.home === this) component.slot = slot
    else (this.#guests ??= new Map()).set(guestKey(component), slot)
    return slot
  }

  /** Makes `slot` the one that closes its instance, unless another does that already. */
  claim(slot: Slot): boolean {
    if (!claim(slot, (this.closers ??= new Map()))) return false
    this.replan()
    return true
  }

  replan(): void {
    this.teardown?.replan()
  }

  closeIfLate(slot: Slot): void {
    this.teardown?.closeIfLate(slot)
  }

  /** Has a teardown wait for `promise`. */
  waitFor(task: Task, promise: Promise<unknown>): void {
    this.root.lifecycle.work.addUntil(task, promise)
  }

  #ownSlot(component: Component): Slot | undefined {
    return component.home === this ? component.slot : this.#guests?.get(guestKey(component))
  }

  #assertOpen(reader: Slot, name: Name): void {
    const need = this.find(name)
    if (need) reader.assertOpen([need])
  }

  #assertRegistrable(component: Component): void {
    const old = this.#components?.get(component.name)
    if (old?.isBuilt && old.definition) throw alreadyBuilt(component)
    if (!component.definition) return
    // awilix would go on handing out what it has cached.
    if (this.awilix.cache.has(component.name)) throw alreadyBuilt(component)
    if (this.isStopped) throw registeredTooLate(component)
  }

  #add(component: Component): void {
    const { name } = component
    const components = (this.#components ??= new Map<Name, Component>())
    const old = components.get(name)
    // With a prototype, this would cost V8 a new hidden class for every name.
    this.awilix.register({ __proto__: null, [name]: toAwilix(component) } as never)
    components.set(name, component)
    this.#registrations++
    if (this.isScope && !old && !component.definition) return

    const slot = this.renew(component, old)
    this.replan()
    if (slot instanceof KeptSlot && component.isConstant) slot.holdValue()
  }
}

function createSlot(component: Component, owner: Registry): Slot {
  if (component.resolver) return new ResolverSlot(component, owner)
  if (component.lifetime === 'TRANSIENT') return new TransientSlot(component, owner)
  return new KeptSlot(component, owner)
}

/** awilix caches a singleton by name, however many scopes register one. */
function guestKey(component: Component): Component | Name {
  return component.lifetime === 'SINGLETON' ? component.name : component
}
