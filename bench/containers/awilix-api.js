import {
  Handler,
  Part,
  Service,
  Session,
  Singleton,
  SINGLETONS,
  startPart,
  Transaction,
  Unit,
} from '../workloads/part.js'

const dispose = (instance) => instance.dispose()

/** An ordinary awilix program, for awilix itself or for winddown in its place. */
export function awilixProgram({ createContainer, asFunction, asValue }, disposeOptions) {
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
        transaction: asFunction(({ a, user }) => new Transaction(a, user))
          .scoped()
          .disposer(dispose),
        unit: asFunction(({ transaction, b }) => new Unit(transaction, b))
          .scoped()
          .disposer(dispose),
        handler: asFunction(({ unit, user, c }) => new Handler(unit, user, c)).scoped(),
      })
      return resolversOf(container, asValue, disposeOptions)
    },
  }
}

export function resolversOf(container, asValue = (value) => ({ value }), disposeOptions) {
  const openScope = () => container.createScope().register('user', asValue({}))
  return {
    container,
    asValue,
    async request() {
      const scope = openScope()
      const handler = scope.resolve('handler')
      await scope.dispose(disposeOptions)
      return handler
    },
    // awilix has no resolveAsync.
    async requestAsync() {
      const scope = openScope()
      const handler = await (scope.resolveAsync ?? scope.resolve)('handler')
      await scope.dispose(disposeOptions)
      return handler
    },
    singleton: (name) => container.resolve(name),
    transient: () => container.resolve('service'),
    async scope() {
      const scope = container.createScope()
      const session = scope.resolve('session')
      await scope.dispose(disposeOptions)
      return session
    },
  }
}
