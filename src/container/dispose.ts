import { noop } from '../lifecycle/async.js'
import { findAwaiter } from '../lifecycle/awaiters.js'
import { currentCall } from '../lifecycle/call.js'
import type { StopOptions } from '../lifecycle/lifecycle.js'
import { ShutdownError } from '../lifecycle/report.js'
import { type Subject, Teardown } from '../lifecycle/teardown.js'
import { planScope } from './plans.js'
import type { Scope, Slot } from './scope.js'

/** Closes a scope or the container. A hook cannot wait for a teardown that is waiting for it. */
export function dispose(scope: Scope, options: StopOptions): Promise<void> {
  const isInHook = isInCloseHook(scope)
  const outcome = scope.parent ? closeScope(scope, options) : closeContainer(scope, options)
  if (!isInHook) return outcome
  outcome.catch(noop)
  return Promise.resolve()
}

function closeContainer(scope: Scope, options: StopOptions): Promise<void> {
  const awaited = scope.slots().filter(({ loop, isInHook }) => loop ?? isInHook)
  const outcome = scope.root.lifecycle.dispose(options)
  return awaited.length > 0 ? unlessAwaitedBy(awaited, outcome) : outcome
}

function closeScope(scope: Scope, { reason, serial = false }: StopOptions): Promise<void> {
  if (scope.teardown) {
    const closing = scope.slots().filter(({ state }) => state === 'closing')
    // A hook that calls this before its first `await` comes even before the outcome is known.
    return unlessAwaitedBy(
      closing,
      Promise.resolve().then(() => scope.outcome),
    )
  }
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

async function unlessAwaitedBy(suspects: readonly Slot[], outcome: Promise<void>): Promise<void> {
  outcome.catch(noop)
  if (!(await findAwaiter(suspects))) await outcome
}

function isInCloseHook(scope: Scope): boolean {
  if (currentCall?.hook !== 'dispose' && currentCall?.hook !== 'force') return false
  const { owner } = currentCall.owner as Partial<Slot>
  return owner === scope || owner?.root.scope === scope
}
