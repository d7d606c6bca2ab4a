// Each `//!` quotes the compiler's message about the line below it.
import { Redis } from 'ioredis'
import { Pool } from 'pg'
import { adapters, asValue, createContainer, define } from 'winddown'

interface Config {
  url: string
}
declare function connect(deps: { config: Config }): Pool
class Clock {
  now = 0
}

const container = createContainer()
  .register('config', { value: { url: '' } })
  .register('redis', { create: () => new Redis() })

container.register('a', {
  //! Did you mean '"redis"'?
  dependsOn: ['rediss'],
  create: () => 1,
})
container.register('a', {
  //! Did you mean '"redis"'?
  closesBefore: ['rediss'],
  create: () => 1,
})
container.register('a', {
  dependsOn: ['redis'],
  //! Property 'config' does not exist on type '{ redis: Redis
  create: ({ config }) => config,
})
container.register('a', {
  dependsOn: ['redis'],
  //! Property 'config' is missing in type '{ redis: Redis
  create: connect,
})
container.register('a', {
  //! Property 'config' is missing in type '{}'
  create: connect,
})
container.register('a', {
  create: () => new Pool(),
  //! Property '$disconnect' is missing in type 'Pool'
  adapter: adapters.prisma(),
})
container.register('a', {
  create: () => new Pool(),
  //! Type 'AdapterFactory<PgPool
  adapter: adapters.pg,
})
container.register('a', {
  create: async () => new Pool(),
  //! Property 'quit' does not exist on type 'Pool'
  dispose: (pool) => pool.quit(),
})
container.register('a', {
  value: 1,
  //! 'dispsoe' does not exist
  dispsoe() {},
})
container.register('a', {
  value: 1,
  //! Did you mean '"database"'?
  stage: 'databse',
})
container.register('config', {
  //! Type 'number' is not assignable to type 'string'
  value: { url: 1 },
})
container.register('config', {
  //! Property 'url' is missing
  create: async () => new Clock(),
})
//! Property 'url' is missing
container.register('config', Clock)
//! '"rediss"' is not assignable to parameter of type '"config" | "redis"'
void container.start('rediss')

container.register({
  //! Did you mean '"redis"'?
  a: { dependsOn: ['rediss'], create: () => 1 },
})
container.register({
  //! Property 'config' does not exist on type '{ redis: Redis
  a: { dependsOn: ['redis'], create: ({ config }) => config },
})
container.register({
  //! Property 'config' is missing in type '{}'
  a: { create: connect },
})
container.register({
  //! Property '$disconnect' is missing in type 'Pool'
  a: { dependsOn: ['config'], create: (deps) => connect(deps), adapter: adapters.prisma() },
})
container.register({
  //! Type 'number' is not assignable to type 'string'
  config: { value: { url: 1 } },
})
container.register({
  //! Property 'url' is missing
  config: Clock,
})
container.register({
  //! 'dispsoe' does not exist
  a: { value: 1, dispsoe() {} },
})

const storage = { pool: define({ dependsOn: ['config'], create: connect }) }
//! Definition<Pool, { config: Config; }, "config", never>' is not assignable
createContainer().register(storage)
const numbered = createContainer().register('config', asValue(1))
//! Type 'number' is not assignable to type 'Config'
numbered.register(storage)
