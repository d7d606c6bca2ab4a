import { createContainer } from 'winddown'
import { Component, Inject, OnDispose, OnStart } from 'winddown/decorators'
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

/** Makes the calls that TypeScript emits for a decorated class. */
function decorate(Class, { name, needs = [], options, hooks = {} }) {
  for (const [method, Hook] of Object.entries(hooks)) {
    Hook()(Class.prototype, method, Object.getOwnPropertyDescriptor(Class.prototype, method))
  }
  needs.forEach((need, index) => Inject(need)(Class, undefined, index))
  Component(name, options)(Class)
  return Class
}

async function open(graph, hooks) {
  const container = createContainer()
  for (const node of graph) {
    class Decorated extends Part {
      constructor(...needs) {
        super(node, needs)
      }
      onStart() {
        return this.start()
      }
      onDispose() {
        return this.dispose()
      }
    }
    container.register(decorate(Decorated, { ...node, hooks }))
  }
  await container.start()
  return () => container.dispose()
}

export default {
  open: (graph) => open(graph, { onDispose: OnDispose }),
  start: (graph) => open(graph, { onStart: OnStart }),

  async resolvers() {
    const container = createContainer()
    const register = (Class, name, lifetime, rest) =>
      container.register(decorate(Class, { name, options: { lifetime }, ...rest }))
    for (const name of SINGLETONS) register(class extends Singleton {}, name, 'singleton')
    register(Service, 'service', 'transient', { needs: SINGLETONS })
    const hooks = { dispose: OnDispose }
    register(Session, 'session', 'scoped', { needs: SINGLETONS, hooks })
    register(Transaction, 'transaction', 'scoped', { needs: ['a', 'user'], hooks })
    register(Unit, 'unit', 'scoped', { needs: ['transaction', 'b'], hooks })
    register(Handler, 'handler', 'scoped', { needs: ['unit', 'user', 'c'] })
    await container.start()
    return resolversOf(container)
  },
}
