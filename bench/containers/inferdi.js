import { Container } from '@inferdi/inferdi'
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

function build(graph, create) {
  const container = new Container()
  for (const node of graph) {
    container.registerFactory(node.name, (self) => create(node, (name) => self.get(name)))
  }
  return { container, parts: graph.map(({ name }) => container.get(name)) }
}

export default {
  open(graph) {
    const { container } = build(graph, Part.from)
    return () => container.dispose()
  },

  start: (graph) => Promise.all(build(graph, startPart).parts),

  resolvers() {
    const container = new Container()
    for (const name of SINGLETONS) container.registerClass(name, Singleton, [])
    container.registerClass('service', Service, SINGLETONS, 'transient')
    container.registerClass('session', Session, SINGLETONS, 'scoped')
    container.registerClass('transaction', Transaction, ['a', 'user'], 'scoped')
    container.registerClass('unit', Unit, ['transaction', 'b'], 'scoped')
    container.registerClass('handler', Handler, ['unit', 'user', 'c'], 'scoped')
    return {
      async request() {
        const scope = container.createScope().registerValue('user', {})
        const handler = scope.get('handler')
        await scope.dispose()
        return handler
      },
      singleton: (name) => container.get(name),
      transient: () => container.get('service'),
      async scope() {
        const scope = container.createScope()
        const session = scope.get('session')
        await scope.dispose()
        return session
      },
    }
  },
}
