import { setImmediate } from 'node:timers/promises'
import { expect } from 'chai'
import { scopePerRequest } from 'awilix-express'
import { asFunction, asValue, createContainer } from 'winddown'

export async function heapMb() {
  for (let i = 0; i < 3; i++) {
    await setImmediate()
    globalThis.gc()
  }
  return process.memoryUsage().heapUsed / 2 ** 20
}

export function describeScopeLoad(scopes) {
  describe(`${scopes.toLocaleString('en')} scopes leave the heap flat`, function () {
    this.timeout(240_000)
    const container = createContainer().register({
      db: { create: () => ({}), dispose() {} },
      tx: { lifetime: 'scoped', dependsOn: ['db'], create: () => ({}), dispose() {} },
      plain: { lifetime: 'scoped', dependsOn: ['db', 'user'], create: () => ({}) },
      session: asFunction(({ db }) => ({ db }))
        .scoped()
        .disposer(() => {}),
    })
    const middleware = scopePerRequest(container)
    const requests = {
      'when disposed': () => {
        const scope = container.createScope()
        scope.resolve('tx')
        return scope.dispose()
      },
      'when dropped with nothing to close': () =>
        container.createScope().register('user', asValue({})).resolve('plain'),
      'when each registers a singleton, as awilix allows': () => {
        const scope = container.createScope().register('user', asFunction(() => ({})).singleton())
        scope.resolve('plain')
        return scope.dispose()
      },
      'when awilix-express drops them with a scoped disposer': () => {
        const request = {}
        middleware(request, {}, () => request.container.resolve('session'))
      },
    }
    for (const [title, request] of Object.entries(requests)) {
      it(title, async () => {
        const serve = async (total) => {
          for (let served = 0; served < total; served += 200) {
            await Promise.all(Array.from({ length: 200 }, request))
            await setImmediate()
          }
          return heapMb()
        }
        const before = await serve(10_000)
        expect((await serve(scopes)) - before).to.be.below(2)
      })
    }
  })
}
