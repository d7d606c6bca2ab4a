import type { Slot } from './slot.js'

/** Which slot closes each object of a container or scope, so that one with two names closes once. */
export type Closers = Map<unknown, Slot>

/** Makes `slot` the one that closes its instance, unless another is to. */
export function claim(slot: Slot, closers: Closers): boolean {
  const { instance, owner } = slot
  if (owner.isScope && owner.root.closers?.has(instance)) return false
  // Equal primitives are not one object.
  const key = Object(instance) === instance ? instance : slot
  const rival = closers.get(key)
  if (rival) {
    if (!rival.isReplaced) {
      rival.stage ??= slot.stage
      slot.stage ??= rival.stage
    }
    if (rival.closing || expertise(slot) <= (rival.isReplaced ? 0 : expertise(rival))) return false
    rival.isCloser = false
  }
  closers.set(key, slot)
  return true
}

/** An adapter knows more about closing an object than a hook does, and a hook than the default. */
function expertise({ component: { definition } }: Slot): number {
  if (definition?.adapter) return 2
  return !definition || definition.dispose ? 1 : 0
}
