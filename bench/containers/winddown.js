import { createContainer } from 'winddown'
import {
  Handler,
  Part,
  Service,
  Session,
  Singleton,
  SINGLETONS,
  Transaction,
  Unit,
} from '../workloads/part.js'
import { resolversOf } from './awilix-api.js'

async function open(graph, start) {
  const container = createContainer()
  for (const node of graph) {
    container.register(node.name, {
      dependsOn: node.needs,
      create: (deps) => Part.from(node, (name) => deps[name]),
      start,
      dispose: (part) => part.dispose(),
    })
  }
  await container.start()
  return () => container.dispose()
}

async function resolvers() {
  const container = createContainer()
  for (const name of SINGLETONS) container.register(name, { create: () => new Singleton() })
  container.register({
    service: {
      lifetime: 'transient',
      dependsOn: SINGLETONS,
      create: ({ a, b, c }) => new Service(a, b, c),
    },
    session: {
      lifetime: 'scoped',
      dependsOn: SINGLETONS,
      create: ({ a, b, c }) => new Session(a, b, c),
      dispose: (session) => session.dispose(),
    },
    transaction: {
      lifetime: 'scoped',
      dependsOn: ['a', 'user'],
      create: ({ a, user }) => new Transaction(a, user),
      dispose: (transaction) => transaction.dispose(),
    },
    unit: {
      lifetime: 'scoped',
      dependsOn: ['transaction', 'b'],
      create: ({ transaction, b }) => new Unit(transaction, b),
      dispose: (unit) => unit.dispose(),
    },
    handler: {
      lifetime: 'scoped',
      dependsOn: ['unit', 'user', 'c'],
      create: ({ unit, user, c }) => new Handler(unit, user, c),
    },
  })
  await container.start()
  return resolversOf(container)
}

export default { open, start: (graph) => open(graph, (part) => part.start()), resolvers }
