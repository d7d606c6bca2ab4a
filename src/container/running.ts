import type { CheckContext, RunContext } from '../lifecycle/adapter.js'
import { Loop } from '../lifecycle/loop.js'
import type { Root, Slot } from './scope.js'

/** A singleton has become ready: its `run` begins, and its health counts from now on. */
export function beginRunning(slot: Slot): void {
  const { component, instance, owner } = slot
  const { lifecycle } = owner.root
  const { run, everyMs } = component.definition!
  if (owner.isStopping) return
  if (run)
    slot.loop = new Loop(slot, (context: RunContext) => run(instance as never, context), lifecycle)
  watchHealth(slot)
  slot.loop?.begin(everyMs)
}

/** For a container of values that the application has started by itself. No hook runs. */
export function assumeRunning({ scope, lifecycle }: Root): void {
  scope.slots().forEach(watchHealth)
  lifecycle.state = 'running'
}

function watchHealth(slot: Slot): void {
  const { component, instance, attachment, label, loop } = slot
  const { check: own, critical = false, everyMs } = component.definition!
  const adapters = own === undefined ? attachment?.check?.bind(attachment) : undefined
  const check = own ? (context: CheckContext) => own(instance as never, context) : adapters
  if (!check && everyMs === undefined) return
  slot.owner.root.lifecycle.health.add({ label, isCritical: critical, check, loop })
}
