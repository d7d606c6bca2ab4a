import { Part, Service, Session, Singleton, SINGLETONS, startPart } from '../workloads/part.js'

const dispose = (instance) => instance.dispose()

/** An ordinary awilix program, for awilix itself or for winddown in its place. */
export function awilixProgram({ createContainer, asFunction }, disposeOptions) {
  return {
    open(graph) {
      const container = createContainer()
      for (const node of graph) {
        const create = (cradle) => Part.from(node, (name) => cradle[name])
        container.register(node.name, asFunction(create, { lifetime: 'SINGLETON', dispose }))
      }
      for (const { name } of graph) container.resolve(name)
      return () => container.dispose(disposeOptions)
    },

    start(graph) {
      const container = createContainer()
      for (const node of graph) {
        const create = (cradle) => startPart(node, (name) => cradle[name])
        container.register(node.name, asFunction(create).singleton())
      }
      return Promise.all(graph.map(({ name }) => container.resolve(name)))
    },

    resolvers() {
      const container = createContainer()
      for (const name of SINGLETONS) {
        container.register(name, asFunction(() => new Singleton()).singleton())
      }
      container.register({
        service: asFunction(({ a, b, c }) => new Service(a, b, c)),
        session: asFunction(({ a, b, c }) => new Session(a, b, c))
          .scoped()
          .disposer(dispose),
      })
      return resolversOf(container)
    },
  }
}

export function resolversOf(container) {
  return {
    singleton: (name) => container.resolve(name),
    transient: () => container.resolve('service'),
    async scope() {
      const scope = container.createScope()
      const session = scope.resolve('session')
      await scope.dispose()
      return session
    },
  }
}
