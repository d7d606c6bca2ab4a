import { isPromiseLike } from '../lifecycle/async.js'
import { Attempt } from '../lifecycle/attempt.js'
import { DeclaredSlot } from './declared-slot.js'
import { type Deps, gather, gatherReady, isTransient } from './injection.js'
import { NotReadyError } from './mistakes.js'
import type { Registry } from './registry.js'

/** A declared transient: a new instance for every use, and none that is kept. */
export class TransientSlot extends DeclaredSlot {
  /** Its dependencies, for as long as gathering them again would give the same. */
  #deps: Deps | undefined
  #revision = -1
  /** Shared by synchronous calls, which nothing can interrupt. */
  #attempt: Attempt | undefined

  resolve(): unknown {
    const { owner } = this
    const isFresh = this.#revision === owner.revision && !owner.isStopping
    const result = this.#make(isFresh ? { ...this.#deps } : this.#gatherNow())
    if (isPromiseLike(result)) throw new NotReadyError(this)
    return result
  }

  supply(from: Registry, mayWait: boolean): unknown {
    if (!mayWait) return from.fetch(this.component.name)
    this.assertBuildable()
    const deps: Deps = {}
    const wait = gatherReady(this, deps)
    if (!wait) return this.#make(deps)
    return wait.then(() => {
      this.assertBuildable()
      return this.#make(deps)
    })
  }

  prepare(): undefined {}

  #gatherNow(): Deps {
    this.buildNeeds()
    this.assertBuildable()
    const deps: Deps = {}
    void gather(this, deps, false)
    if (!this.needs().some(isTransient)) {
      this.#deps = { ...deps }
      this.#revision = this.owner.revision
    }
    return deps
  }

  #make(deps: Deps): unknown {
    const { owner } = this
    const attempt = (this.#attempt ??= new Attempt(this, 'create', owner.root.lifecycle))
    const result = this.create(deps, attempt.context)
    this.component.isBuilt = true
    if (!isPromiseLike(result)) return result
    this.#attempt = undefined
    const promise = Promise.resolve(result)
    owner.waitFor(attempt, promise)
    return promise
  }
}
