import { noop } from '../lifecycle/async.js'
import { findAwaiter } from '../lifecycle/awaiters.js'
import { Call } from '../lifecycle/call.js'
import type { StopOptions } from '../lifecycle/lifecycle.js'
import { ShutdownError } from '../lifecycle/report.js'
import { type Subject, Teardown } from '../lifecycle/teardown.js'
import { planScope } from './plans.js'
import type { Scope, Slot } from './scope.js'

/** Closes a scope or the container. A hook cannot wait for a teardown that is waiting for it. */
export function dispose(scope: Scope, options: StopOptions): Promise<void> {
  const isInHook = isInCloseHook(scope)
  const outcome = scope.parent ? closeScope(scope, options) : scope.root.lifecycle.dispose(options)
  if (!isInHook) return outcome
  outcome.catch(noop)
  return Promise.resolve()
}

function closeScope(scope: Scope, { reason, serial = false }: StopOptions): Promise<void> {
  if (scope.teardown) return join(scope)
  if (!scope.closers && !scope.work) {
    scope.isClosed = true
    return Promise.resolve()
  }
  const subject: Subject = {
    plan: () => planScope(scope, serial),
    work: () => scope.work,
    end(ledger) {
      scope.isClosed = true
      scope.root.openScopes.release(scope)
      if (!ledger.ok) throw new ShutdownError(ledger.report())
    },
  }
  scope.teardown = new Teardown(subject, scope.root.lifecycle.limits, reason)
  return (scope.outcome = scope.teardown.run())
}

/** A later call shares the first one's outcome, unless a hook that is still running awaits it. */
async function join(scope: Scope): Promise<void> {
  const running = scope.slots().filter(({ state }) => state === 'closing')
  if (running.length === 0 || !(await findAwaiter(running))) await scope.outcome
}

function isInCloseHook(scope: Scope): boolean {
  const call = Call.current as Call<Slot> | undefined
  if (call?.hook !== 'dispose' && call?.hook !== 'force') return false
  const { owner } = call.owner
  return owner === scope || owner.root.scope === scope
}
