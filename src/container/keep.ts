import { WinddownError } from '../errors.js'
import type { Adapter, AttachContext, Attachment } from '../lifecycle/adapter.js'
import { show } from '../text.js'
import { declaresClose } from './component.js'
import type { Deps } from './definition-types.js'
import type { Slot } from './scope.js'
import { disposerOf } from './slot.js'

/** Takes a definition's instance. `deps` is what its `create` was given, if it has one. */
export function keep(slot: Slot, instance: unknown, deps?: Deps): void {
  const { adapter, dispose } = slot.component.definition!
  slot.fill(instance)
  // An object that `create` merely passes on is not its to close.
  const closesItself = !dispose && !!deps && !!disposerOf(instance) && !isAmong(deps, instance)
  if (!(closesItself || declaresClose(slot.component)) || !claim(slot) || !adapter) return
  try {
    slot.attachment = attach(slot, adapter)
  } catch (error) {
    slot.refusal = { error }
    slot.ownsInstance = closesItself || !!dispose
    throw error
  }
}

/** Makes `slot` the one that closes its instance, unless another is to. */
export function claim(slot: Slot): boolean {
  const { instance, owner, component } = slot
  const { root } = owner
  for (let above = owner.parent; above; above = above.parent) {
    if (above.closers?.has(instance)) return false
  }
  const closers = (owner.closers ??= new Map())
  // Equal primitives are not one object.
  const key = Object(instance) === instance ? instance : slot
  const rival = closers.get(key)
  if (rival) slot.isShared = rival.isShared = true
  if (rival && !takesOver(slot, rival)) return false

  if (rival) rival.ownsInstance = false
  slot.ownsInstance = true
  closers.set(key, slot)
  if (!owner.parent) slot.stage ??= isServer(instance) ? 'server' : undefined
  else if (!owner.isStopped) root.openScopes.add(owner, component.definition !== undefined)
  owner.replan()
  return true
}

/** Of two names for one object, the one that knows more closes it, in the stage that either gives. */
function takesOver(slot: Slot, rival: Slot): boolean {
  if (!rival.owner.keeps(rival)) return !rival.closing && expertise(slot) > 0
  rival.stage = rival.component.stage ?? slot.stage ?? rival.stage
  slot.stage ??= rival.stage
  return !rival.closing && expertise(slot) > expertise(rival)
}

/** An adapter knows more about closing an object than a hook does, and a hook than the default. */
function expertise({ component: { definition } }: Slot): number {
  if (definition?.adapter) return 2
  return !definition || definition.dispose ? 1 : 0
}

/** A Node server or a Fastify app. It reads nothing from other objects, as a proxy could throw. */
function isServer(instance: unknown): boolean {
  const app = Object(instance) as { server?: unknown }
  // Loading node:net takes a few milliseconds, which a script need not pay.
  if (!('listen' in app)) return false
  const { Server } = process.getBuiltinModule('node:net')
  return (
    instance instanceof Server || (Object.hasOwn(app, 'inject') && app.server instanceof Server)
  )
}

function attach(slot: Slot, adapter: Adapter<unknown>): Attachment {
  const { label, instance } = slot
  const attachment = adapter.attach(instance, contextOf(slot))
  if (typeof (attachment as Attachment | undefined)?.dispose === 'function') return attachment
  throw new WinddownError(
    'INVALID_FIELD',
    `Component ${show(label)}: its adapter's attach() must return { dispose }, ` +
      `got ${show(attachment)}.`,
  )
}

function contextOf(slot: Slot): AttachContext {
  const { owner, instance, age, component } = slot
  const context = owner.root.lifecycle.attachContext(slot.label)
  // What belongs to one request neither fails the container nor waits for the other requests.
  if (owner.parent) {
    return { ...context, fail: (error) => context.warn('failed', error), quiet: async () => {} }
  }
  const fail = (error: unknown): void => {
    // The instance of an earlier try has been closed, and the death of this one's fails only its try.
    if (slot.age !== age || slot.instance !== instance) return
    if (slot.readying && component.definition!.retry && !component.isConstant)
      slot.refusal ??= { error }
    else context.fail(error)
  }
  return { ...context, fail }
}

function isAmong(deps: Deps, instance: unknown): boolean {
  return Reflect.ownKeys(deps).some((name) => deps[name] === instance)
}
