import { cycleError } from '../graph/check.js'
import type { StartContext } from '../lifecycle/adapter.js'
import { isPromiseLike, isThenable, type Step } from '../lifecycle/async.js'
import { Attempt } from '../lifecycle/attempt.js'
import { traced } from '../lifecycle/tracing.js'
import { DeclaredSlot } from './declared-slot.js'
import { attach, declaresClose, disposerOf } from './hooks.js'
import { type Deps, gather, gatherReady } from './injection.js'
import { NotReadyError, tooLate } from './mistakes.js'
import type { Registry } from './registry.js'

/** A declared singleton, scoped component or value: one instance, which is started and closed. */
export class KeptSlot extends DeclaredSlot {
  /** What `create` was given. An object that it merely passes on is not its to close. */
  #deps: Deps | undefined
  #creating = false
  /** An instance that its adapter refused is still closed, if it can be, but is never handed out. */
  #refusal: { error: unknown } | undefined

  resolve(): unknown {
    if (this.closing?.isOver) throw tooLate(this, this)
    if (!this.built) this.#buildNow()
    if (this.#refusal) throw this.#refusal.error
    this.component.isBuilt = true
    return this.instance
  }

  supply(from: Registry): unknown {
    // A scope's first use has to be noted, and a teardown may have closed it.
    const isPlain = this.ready && (!from.isScope || this.inUse) && !from.isStopping
    return isPlain ? this.instance : from.fetch(this.component.name)
  }

  prepare(): Step {
    this.#assertUninterrupted()
    const { lifecycle } = this.owner.root
    if (this.inScope || !lifecycle.isAnnouncing) return this.#buildAndStart()
    return lifecycle.announce(this.label, () => this.#buildAndStart())
  }

  /** Takes a `value`, which is closed whether or not anything resolves it. */
  holdValue(): void {
    this.hold(this.definition.value)
  }

  protected override hold(instance: unknown): void {
    super.hold(instance)
    const { definition, owner } = this
    const deps = this.#deps
    this.#deps = undefined
    const closesItself =
      deps !== undefined &&
      !definition.dispose &&
      !!disposerOf(instance) &&
      !isAmong(deps, instance)
    if (!(closesItself || declaresClose(definition)) || !owner.claim(this)) return
    try {
      if (definition.adapter) {
        this.attachment = attach(this.label, definition.adapter, instance, owner.root.lifecycle)
      }
    } catch (error) {
      this.#refusal = { error }
      throw error
    } finally {
      this.isCloser = closesItself || !!definition.dispose || !!this.attachment
    }
  }

  #buildNow(): void {
    // An `async` function is refused before it runs; any other shows itself by what it returns.
    const isAsync = Reflect.get(this.definition.create!, Symbol.toStringTag) === 'AsyncFunction'
    if (this.arriving || isAsync) throw new NotReadyError(this)
    this.buildNeeds()
    const deps = this.#emptyDeps()
    this.assertBuildable()
    void gather(this, deps, false)
    if (this.#create(deps)) throw new NotReadyError(this)
  }

  #buildAndStart(): Step {
    const building = this.#build()
    return building ? building.then(() => this.#start()) : this.#start()
  }

  #build(): Step {
    if (this.arriving || (this.built && !this.component.isConstant)) return this.arriving
    const deps = this.#emptyDeps()
    this.assertBuildable()
    const gathering = gatherReady(this, deps)
    return gathering ? gathering.then(() => this.#createIfDue(deps)) : this.#createIfDue(deps)
  }

  /** Gathering takes time and runs factories, so much may have happened meanwhile. */
  #createIfDue(deps: Deps): Step {
    if (this.arriving || this.built) return this.arriving
    this.#assertUninterrupted()
    this.assertBuildable()
    return this.#create(deps)
  }

  /** A singleton's set of names is used once, so a hash table is cheaper than a hidden class. */
  #emptyDeps(): Deps {
    return this.inScope
      ? {}
      : (Object.setPrototypeOf(Object.create(null), Object.prototype) as Deps)
  }

  #create(deps: Deps): Step {
    if (this.#creating) {
      this.assertAcyclic()
      throw cycleError([this, this])
    }
    this.#deps = deps
    this.#creating = true
    try {
      return this.#attempt('create')
    } finally {
      this.#creating = false
    }
  }

  #start(): Step {
    if (this.#refusal) throw this.#refusal.error
    this.component.isBuilt = true
    const started = this.definition.start && this.#startWith('start')
    if (!this.isCloser || !this.attachment?.ready) return started
    return started ? started.then(() => this.#startWith('ready')) : this.#startWith('ready')
  }

  #startWith(hook: 'start' | 'ready'): Step {
    this.#assertUninterrupted()
    if (this.closing) throw tooLate(this, this)
    return this.#attempt(hook)
  }

  #assertUninterrupted(): void {
    const { interruption } = this.owner.root.lifecycle
    if (interruption && !this.inScope) throw interruption
  }

  /** Runs a hook as work that a teardown waits for, even one that the hook itself sets off. */
  #attempt(hook: 'create' | 'start' | 'ready'): Step {
    const { lifecycle } = this.owner.root
    const attempt = new Attempt(this, hook, lifecycle)
    lifecycle.calling.push(attempt)
    let step: Step
    try {
      const { context } = attempt
      return (step = hook === 'create' ? this.#callCreate(context) : this.#callStart(hook, context))
    } finally {
      lifecycle.calling.pop()
      if (step) this.owner.waitFor(attempt, step)
      else if (lifecycle.teardown) lifecycle.work.delete(attempt)
    }
  }

  #callCreate(context: StartContext): Step {
    const result = this.create(this.#deps!, context)
    this.component.isBuilt = true
    if (isPromiseLike(result)) return this.expect(result)
    this.hold(result)
    return undefined
  }

  #callStart(hook: 'start' | 'ready', context: StartContext): Step {
    const result = traced(this.label, hook, () =>
      hook === 'start'
        ? this.definition.start!(this.instance, context)
        : this.attachment!.ready!(context),
    )
    return isThenable(result) ? Promise.resolve(result) : undefined
  }
}

function isAmong(deps: Deps, instance: unknown): boolean {
  return Reflect.ownKeys(deps).some((name) => deps[name] === instance)
}
