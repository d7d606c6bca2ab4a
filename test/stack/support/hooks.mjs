import { AsyncLocalStorage, createHook } from 'node:async_hooks'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect } from 'chai'
import { eventually } from './programs.mjs'

const owner = new AsyncLocalStorage()

export const ignore = () => {}

/** Calls an adapter's hooks as a container would, but at moments that the test chooses. */
export function attach(adapter, instance) {
  const hooks = adapter.attach(instance)
  const timeIsUp = new AbortController()
  return {
    ...hooks,
    dispose: async () => hooks.dispose({ signal: timeIsUp.signal, reason: 'test' }),
    async force() {
      timeIsUp.abort()
      await hooks.force({ signal: AbortSignal.timeout(600) })
    },
  }
}

export async function expectPending(promise, ms = 300) {
  const settled = promise.then(
    () => 'resolved',
    (error) => `rejected: ${error}`,
  )
  expect(await Promise.race([settled, sleep(ms, 'pending')])).to.equal('pending')
}

export { rejection } from '../../support/parts.mjs'

/** A promise that the test resolves with `open()`. */
export function gate() {
  let open
  const opened = new Promise((resolve) => (open = resolve))
  return { opened, open }
}

/**
 * Wraps a test, and fails it if a socket or timer that it began would hold the process open.
 * Timers may take `graceMs` to run out, for a library that does not cancel its wait to reconnect.
 */
export function leavingNothing(test, graceMs = 0) {
  return async () => {
    // Mocha sets its own timer once a test has begun.
    await sleep(0)
    const live = new Map()
    const hook = createHook({
      init(id, type, _trigger, resource) {
        // What an earlier test left may still be making timers.
        if (owner.getStore() !== live) return
        if (type === 'TCPWRAP' || type === 'Timeout') {
          // An http.Agent wraps the handle of a socket that it reuses.
          live.set(id, { type, resource: resource.handle ?? resource })
        }
      },
      destroy: (id) => live.delete(id),
    }).enable()
    const left = (wanted) =>
      [...live.values()].filter(({ type, resource }) => type === wanted && resource.hasRef())
    try {
      await owner.run(live, test)
      await eventually(() => left('TCPWRAP').length === 0, 1500)
      const delays = () => left('Timeout').map(({ resource }) => resource._idleTimeout)
      const giveUpAt = performance.now() + graceMs
      do {
        await sleep(20)
        await new Promise(setImmediate)
      } while (delays().length > 0 && performance.now() < giveUpAt)
      expect(delays(), 'timers left').to.eql([])
    } finally {
      hook.disable()
    }
  }
}
