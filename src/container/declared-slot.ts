import { sortAcyclic } from '../graph/check.js'
import type { StartContext } from '../lifecycle/adapter.js'
import { traced } from '../lifecycle/tracing.js'
import type { Component } from './component.js'
import { type Deps, checkNeeds, isTransient, listedNames } from './injection.js'
import { disposed } from './mistakes.js'
import type { Registry } from './registry.js'
import { Slot } from './slot.js'
import type { Definition } from './types.js'

/** The slot of a definition, whose edges are known before anything runs. */
export abstract class DeclaredSlot extends Slot {
  protected readonly definition: Definition
  /** The registered ones among the names that it lists, as of `#revision`. */
  #listed: Slot[] = []
  #isChecked = false
  #revision = -1

  constructor(component: Component, owner: Registry) {
    super(component, owner)
    this.definition = component.definition!
  }

  needs(): readonly Slot[] {
    const listed = this.listed()
    if (!this.#isChecked) checkNeeds(this, listed)
    this.#isChecked = true
    return listed
  }

  override edges(): readonly Slot[] {
    return this.previous || this.learnt ? [...super.edges(), ...this.listed()] : this.listed()
  }

  private listed(): readonly Slot[] {
    const { revision } = this.owner
    if (this.#revision !== revision) {
      this.#revision = revision
      this.#isChecked = false
      this.#listed = this.context.findAll(listedNames(this))
    }
    return this.#listed
  }

  /** Checks what it depends on, and builds that from the bottom up, so that depth costs no stack. */
  protected buildNeeds(): void {
    if (this.needs().every((need) => need.built || need.component.resolver)) return
    const order = sortAcyclic<Slot>([this], (slot) => (slot.built ? [] : injectedInto(slot)))
    for (const slot of order) {
      const isDue =
        slot !== this && !slot.built && slot instanceof DeclaredSlot && !isTransient(slot)
      if (isDue) slot.context.fetch(slot.component.name)
    }
  }

  protected assertBuildable(): void {
    if (this.owner.isStopped) throw disposed(this.component.name)
    if (this.owner.isStopping) this.assertOpen(this.needs())
  }

  protected create(deps: Deps, context: StartContext): unknown {
    const outer = this.becomeBuilder()
    try {
      return traced(this.label, 'create', () => this.definition.create!(deps, context))
    } finally {
      this.owner.root.building = outer
    }
  }
}

function injectedInto(slot: Slot): readonly Slot[] {
  return slot.needs().slice(0, slot.component.definition?.dependsOn?.length ?? 0)
}
