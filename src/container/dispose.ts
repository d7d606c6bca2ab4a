import { noop } from '../lifecycle/async.js'
import { findWaitingHooks } from '../lifecycle/awaiters.js'
import { type Callee, currentCall } from '../lifecycle/call.js'
import type { StopOptions } from '../lifecycle/lifecycle.js'
import { ShutdownError } from '../lifecycle/report.js'
import { type Subject, Teardown } from '../lifecycle/teardown.js'
import { planScope } from './plans.js'
import type { Scope, Slot } from './scope.js'

/** Closes a scope or the container. A hook cannot wait for a teardown that is waiting for it. */
export function dispose(scope: Scope, options: StopOptions): Promise<void> {
  // A request's one call, with none of its hooks running, is spared the look at who is waiting.
  if (scope.parent && !scope.teardown && !scope.work?.tasks.size) return closeScope(scope, options)
  const isInCloseHook =
    /dispose|force/.test(currentCall?.hook ?? '') && closesWith(scope, currentCall!.owner)
  const outcome = scope.parent ? closeScope(scope, options) : scope.root.lifecycle.dispose(options)
  outcome.catch(noop)
  return isInCloseHook ? Promise.resolve() : unlessAwaitedByHook(scope, outcome)
}

function closeScope(scope: Scope, { reason, serial = false }: StopOptions): Promise<void> {
  // A hook may call again even before the first call has returned the outcome.
  if (scope.teardown) return Promise.resolve().then(() => scope.outcome)
  if (!scope.closers && !scope.work) {
    scope.isClosed = true
    return Promise.resolve()
  }
  const subject: Subject = {
    plan: () => planScope(scope, serial),
    work: () => scope.work,
    end(ledger) {
      scope.isClosed = true
      scope.root.openScopes.delete(scope)
      if (!ledger.ok) throw new ShutdownError(ledger.report())
    },
  }
  scope.teardown = new Teardown(subject, scope.root.lifecycle.limits, reason)
  return (scope.outcome = scope.teardown.run())
}

async function unlessAwaitedByHook(scope: Scope, outcome: Promise<void>): Promise<void> {
  const waiting = await findWaitingHooks()
  if (!waiting.some((callee) => closesWith(scope, callee))) await outcome
}

/** Whether a teardown of `scope` waits for the hooks of `callee`. A container's covers its scopes. */
function closesWith(scope: Scope, callee: Callee): boolean {
  const { owner } = callee as Partial<Slot>
  return owner === scope || owner?.root.scope === scope
}
