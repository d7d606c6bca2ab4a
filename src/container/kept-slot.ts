import { cycleError } from '../graph/check.js'
import type { StartContext } from '../lifecycle/adapter.js'
import { after, isPromiseLike, isThenable, type Step } from '../lifecycle/async.js'
import { Attempt } from '../lifecycle/attempt.js'
import { traced } from '../lifecycle/tracing.js'
import { DeclaredSlot } from './declared-slot.js'
import { attach, declaresClose, disposerOf, mergeHooks } from './hooks.js'
import { type Deps, gather, readyHiddenNeeds } from './injection.js'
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
    const isPlain = this.ready && (this.inUse || !from.isScope) && !from.isStopping
    return isPlain ? this.instance : from.fetch(this.component.name)
  }

  prepare(): Step {
    this.#assertUninterrupted()
    if (this.inScope) return this.#buildAndStart()
    return this.owner.root.lifecycle.announce(this.label, () => this.#buildAndStart())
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
    const disposer = deps && !definition.dispose ? disposerOf(instance) : undefined
    const fallback = disposer && !isAmong(deps!, instance) ? disposer : undefined
    if (!(declaresClose(definition) || fallback) || !owner.claim(this)) return
    let attachment
    try {
      attachment = attach(this.label, definition, instance, owner.root.lifecycle)
    } catch (error) {
      this.#refusal = { error }
      throw error
    } finally {
      this.hooks = mergeHooks(definition, instance, attachment, fallback)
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
    return after(this.#build(), () => {
      if (this.#refusal) throw this.#refusal.error
      this.component.isBuilt = true
      const started = this.definition.start && this.#start('start')
      return this.hooks?.ready ? after(started, () => this.#start('ready')) : started
    })
  }

  #build(): Step {
    if (this.arriving || (this.built && !this.component.isConstant)) return this.arriving
    const deps = this.#emptyDeps()
    this.assertBuildable()
    const gathered = after(gather(this, deps, true), () => readyHiddenNeeds(this.needs(), this))
    return after(gathered, () => {
      if (this.arriving || this.built) return this.arriving
      this.#assertUninterrupted()
      this.assertBuildable()
      return this.#create(deps)
    })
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
      return this.#attempt('create', (context) => {
        const result = this.create(deps, context)
        this.component.isBuilt = true
        if (isPromiseLike(result)) return this.expect(result)
        this.hold(result)
        return undefined
      })
    } finally {
      this.#creating = false
    }
  }

  #start(hook: 'start' | 'ready'): Step {
    this.#assertUninterrupted()
    if (this.closing) throw tooLate(this, this)
    return this.#attempt(hook, (context) => {
      const result = traced(this.label, hook, () =>
        hook === 'start'
          ? this.definition.start!(this.instance, context)
          : this.hooks!.ready!(context),
      )
      return isThenable(result) ? Promise.resolve(result) : undefined
    })
  }

  #assertUninterrupted(): void {
    const { interruption } = this.owner.root.lifecycle
    if (interruption && !this.inScope) throw interruption
  }

  /** Runs a hook as work that a teardown waits for, even one that the hook itself sets off. */
  #attempt(hook: 'create' | 'start' | 'ready', run: (context: StartContext) => Step): Step {
    const { lifecycle } = this.owner.root
    const attempt = new Attempt(this, hook, lifecycle.stopping)
    lifecycle.calling.push(attempt)
    let step: Step
    try {
      return (step = run(attempt.context))
    } finally {
      lifecycle.calling.pop()
      if (step) this.owner.waitFor(attempt, step)
      else if (lifecycle.teardown) lifecycle.work.delete(attempt)
    }
  }
}

function isAmong(deps: Deps, instance: unknown): boolean {
  return Reflect.ownKeys(deps).some((name) => deps[name] === instance)
}
