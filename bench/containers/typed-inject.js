import { createInjector, Scope } from 'typed-inject'
import { Part, Service, Session, Singleton, SINGLETONS } from '../workloads/part.js'

const injecting = (inject, factory) => Object.assign(factory, { inject })

export default {
  open(graph) {
    const root = createInjector()
    let injector = root
    for (const node of graph) {
      const create = injecting(node.needs, (...needs) => new Part(node, needs))
      injector = injector.provideFactory(node.name, create)
      injector.resolve(node.name)
    }
    return () => root.dispose()
  },

  resolvers() {
    const createService = injecting(SINGLETONS, (a, b, c) => new Service(a, b, c))
    const createSession = injecting(SINGLETONS, (a, b, c) => new Session(a, b, c))
    let injector = createInjector()
    for (const name of SINGLETONS) injector = injector.provideClass(name, Singleton)
    injector = injector.provideFactory('service', createService, Scope.Transient)
    return {
      singleton: (name) => injector.resolve(name),
      transient: () => injector.resolve('service'),
      async scope() {
        const scope = injector.provideFactory('session', createSession)
        const session = scope.resolve('session')
        await scope.dispose()
        return session
      },
    }
  },
}
