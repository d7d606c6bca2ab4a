import { Container } from 'inversify'
import { Part, Service, Session, Singleton, SINGLETONS } from '../workloads/part.js'

function bindSingleton(container, name, needs, create) {
  return container.bind(name).toResolvedValue(create, needs).inSingletonScope()
}

function bindParts(graph, finish) {
  const container = new Container()
  for (const node of graph) {
    finish(bindSingleton(container, node.name, node.needs, (...needs) => new Part(node, needs)))
  }
  return container
}

export default {
  open(graph) {
    const container = bindParts(graph, (binding) =>
      binding.onDeactivation((part) => part.dispose()),
    )
    for (const { name } of graph) container.get(name)
    return () => container.unbindAllAsync()
  },

  start(graph) {
    const container = bindParts(graph, (binding) => binding.onActivation((_, part) => part.start()))
    return Promise.all(graph.map(({ name }) => container.getAsync(name)))
  },

  resolvers() {
    const container = new Container()
    for (const name of SINGLETONS) bindSingleton(container, name, [], () => new Singleton())
    container.bind('service').toResolvedValue((a, b, c) => new Service(a, b, c), SINGLETONS)
    return {
      singleton: (name) => container.get(name),
      transient: () => container.get('service'),
      // Its "request" scope lasts for one `get`, so a scope that can be closed is a child container.
      async scope() {
        const scope = new Container({ parent: container })
        const binding = bindSingleton(
          scope,
          'session',
          SINGLETONS,
          (a, b, c) => new Session(a, b, c),
        )
        binding.onDeactivation((session) => session.dispose())
        const session = scope.get('session')
        await scope.unbindAllAsync()
        return session
      },
    }
  },
}
