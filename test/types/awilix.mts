// An ES module, as awilix has a second build for those.
import { fastifyAwilixPlugin } from '@fastify/awilix'
import * as awilix from 'awilix'
import { scopePerRequest } from 'awilix-express'
import { expectTypeOf } from 'expect-type'
import express from 'express'
import Fastify from 'fastify'
import { adapters, aliasTo, asClass, asFunction, asValue, createContainer } from 'winddown'
import { DisposalMode, InjectionMode, Lifetime } from 'winddown'
import type {
  AwilixContainer,
  Container,
  InferCradleFromContainer,
  NameAndRegistrationPair,
  Resolver,
  Scope,
} from 'winddown'

class Db {
  query(): void {}
}
class FakeDb extends Db {
  calls = 0
}
interface Cradle {
  db: Db
  port: number
}

const container = createContainer<Cradle>({ injectionMode: InjectionMode.CLASSIC, strict: true })
const withServer = container.register('app', {
  create: () => Fastify(),
  adapter: adapters.fastify(),
})

declare function take<T>(value: T): void
take<awilix.AwilixContainer>(withServer)
take<awilix.AwilixContainer<Cradle>>(withServer)
take<awilix.AwilixContainer<Cradle>>(withServer.createScope())
take<AwilixContainer<any>>(withServer)
take<Container>(withServer)
take<Container<Cradle>>(withServer)
take<Container<object>>(withServer)
take<Scope<Cradle>>(withServer.createScope())
take<Scope>(withServer)
// @ts-expect-error
take<Container<{ db: string }>>(withServer)
// @ts-expect-error
take<Container<Cradle>>(createContainer<{}>())

void Fastify().register(fastifyAwilixPlugin, { container: withServer })
express().use(scopePerRequest(withServer))

// The same registrations give the same cradle as on awilix.
const resolvers = {
  db: asClass(Db, { lifetime: Lifetime.SINGLETON }).disposer((db) => db.query()),
  later: asFunction(async () => 1).scoped(),
  alias: aliasTo('db'),
  mode: asValue('live'),
}
const KEY = Symbol('key')
const ours = createContainer()
  .register(resolvers)
  .register(KEY, asValue(1))
  .register('db', asClass(FakeDb))
  .register('unknown', aliasTo('db'))
  .register(
    'any',
    asFunction(() => JSON.parse('')),
  )
  .register(
    'injected',
    asFunction(({ db }) => String(db)).inject(() => ({ db: 1 })),
  )
  .register({ inline: asFunction(({ db }) => [String(db)]), typed: aliasTo<Db>('db') })
const theirs = awilix
  .createContainer()
  .register(resolvers)
  .register(KEY, asValue(1))
  .register('db', asClass(FakeDb))
  .register('unknown', aliasTo('db'))
  .register(
    'any',
    asFunction(() => JSON.parse('')),
  )
  .register(
    'injected',
    asFunction(({ db }) => String(db)).inject(() => ({ db: 1 })),
  )
  .register({ inline: asFunction(({ db }) => [String(db)]), typed: aliasTo<Db>('db') })
expectTypeOf(ours.cradle).toEqualTypeOf(theirs.cradle)
expectTypeOf<InferCradleFromContainer<typeof container>>().toEqualTypeOf<Cradle>()

// What else awilix lets through.
declare const pairs: NameAndRegistrationPair<Cradle>
declare const table: Record<string, Resolver<unknown>>
container.register(pairs)
container.register(table)
container.register('db', asValue({}))
container.register({ db: asValue({}), [KEY]: asValue(1) })
container.register<'db', Db>('db', asClass(FakeDb))
container.register<typeof resolvers>(resolvers)
expectTypeOf(container.resolve<Date>('anything')).toEqualTypeOf<Date>()
expectTypeOf(container.createScope<{ id: string }>().cradle.id).toEqualTypeOf<string>()
expectTypeOf(container.build(FakeDb)).toEqualTypeOf<FakeDb>()
expectTypeOf(container.loadModules(['*.js'])).toEqualTypeOf<Container<Cradle>>()
void container.dispose({ mode: DisposalMode.SERIAL })

export function generic<C extends object, T>(resolver: Resolver<T>): AwilixContainer<C> {
  const made = createContainer<C>()
  made.register('one', resolver)
  made.register({ resolver })
  take<number>(made.register('port', asValue(1)).cradle.port)
  return made
}
export function inferred<C extends object>(given: AwilixContainer<C>): C {
  return given.cradle
}
expectTypeOf(inferred(container)).toEqualTypeOf<Cradle>()
