import { isPromise } from 'node:util/types'
import type { AwilixContainer } from 'awilix'
import { show } from '../text.js'
import { View } from './cradle.js'
import { tooLate } from './mistakes.js'
import type { Registry } from './registry.js'
import { Slot } from './slot.js'

/** The slot of an awilix resolver. awilix builds it, and its edges are learnt by watching. */
export class ResolverSlot extends Slot {
  /** What it needs shows only when it runs, so there is nothing to ready beforehand. */
  override ready = true
  #view: View | undefined

  resolve(from: Registry): unknown {
    const { component, owner } = this
    if (component.isConstant) return (this.instance = component.resolver!.resolve(from.container))
    if (this.lifetime === 'TRANSIENT') return this.#run()
    // `container.build` calls a registration's resolver itself, and keeps nothing.
    if (owner.container.cache.has(component.name)) return this.#run()
    if (this.closing) throw tooLate(this, this)
    if (this.built || this.arriving) return owner.renew(component).resolve(from)

    this.context = from
    this.#view = undefined
    const result = this.#run()
    component.isBuilt = true
    if (!isPromise(result)) {
      this.hold(result)
    } else {
      const task = { describe: () => `create of ${show(this.label)}` }
      const arriving = this.expect(result)
      if (component.resolver!.dispose) owner.waitFor(task, arriving)
    }
    return result
  }

  supply(from: Registry): unknown {
    const result = from.fetch(this.component.name)
    return this.built && isPromise(result) ? this.instance : result
  }

  needs(): readonly Slot[] {
    return []
  }

  prepare(): undefined {}

  protected override hold(instance: unknown): void {
    super.hold(instance)
    this.isCloser = !!this.component.resolver!.dispose && this.owner.claim(this)
  }

  #run(): unknown {
    const view: unknown = (this.#view ??= new View(this.context, this))
    const outer = this.becomeBuilder()
    try {
      return this.component.resolver!.resolve(view as AwilixContainer)
    } finally {
      this.owner.root.building = outer
    }
  }
}
