import { boot, nestProgram } from './nestjs-api.js'
import { Scope } from '@nestjs/common'
import { ContextIdFactory } from '@nestjs/core'
import { Service, Session, Singleton, SINGLETONS } from '../workloads/part.js'

class NestSession extends Session {
  onModuleDestroy() {
    this.dispose()
  }
}

const provider = (provide, scope, Class) => ({
  provide,
  scope,
  inject: SINGLETONS,
  useFactory: (a, b, c) => new Class(a, b, c),
})

export default {
  ...nestProgram((graph, providerOf) => ({ providers: graph.map(providerOf) })),

  async resolvers() {
    const app = await boot({
      providers: [
        ...SINGLETONS.map((provide) => ({ provide, useClass: Singleton })),
        provider('service', Scope.TRANSIENT, Service),
        provider('session', Scope.REQUEST, NestSession),
      ],
    })
    return {
      singleton: (name) => app.get(name),
      transient: () => app.resolve('service'),
      scope: () => app.resolve('session', ContextIdFactory.create()),
    }
  },
}
