import { expectTypeOf } from 'expect-type'
import { Pool } from 'pg'
import { adapters, asClass, asValue, createContainer, define, type Definition } from 'winddown'

interface Config {
  url: string
}
class Orders {
  constructor(readonly pool: Pool) {}
  flush(): void {}
}
class Clock {
  now = 0
}
const TOKEN = Symbol('token')

// In one object, with new names.
const inline = createContainer()
  .register('config', { value: { url: '' } })
  .register({
    port: { value: 3000 },
    [TOKEN]: { create: async () => 'secret', dispose: (token) => token.length },
    clock: asClass(Clock),
    decorated: Clock,
    pool: { create: () => new Pool(), dispose: (pool) => pool.end(), adapter: adapters.pg() },
    orders: {
      dependsOn: ['pool', 'config', 'clock'],
      create(deps) {
        expectTypeOf(deps).toEqualTypeOf<{ pool: Pool; config: Config; clock: Clock }>()
        return new Orders(deps.pool)
      },
    },
    annotated: {
      dependsOn: ['pool'],
      create: ({ pool }: { pool: Pool }) => new Orders(pool),
      dispose: (orders) => orders.flush(),
    },
    replica: {
      dependsOn: ['config'],
      create: ({ config }) => new Pool({ connectionString: config.url }),
      adapter: adapters.pg(),
    },
  })
expectTypeOf(inline.cradle.port).toEqualTypeOf<number>()
expectTypeOf(inline.cradle[TOKEN]).toEqualTypeOf<string>()
expectTypeOf(inline.cradle.clock).toEqualTypeOf<Clock>()
expectTypeOf(inline.cradle.decorated).toEqualTypeOf<Clock>()
expectTypeOf(inline.cradle.orders).toEqualTypeOf<Orders>()
expectTypeOf(inline.cradle.replica).toEqualTypeOf<Pool>()

// In one object, in any order, with a cradle.
createContainer<{ config: Config; pool: Pool; orders: Orders; mode: 'a' | 'b' }>().register({
  orders: {
    dependsOn: ['pool'],
    create(deps) {
      expectTypeOf(deps).toEqualTypeOf<{ pool: Pool }>()
      return new Orders(deps.pool)
    },
    dispose: (orders) => expectTypeOf(orders).toEqualTypeOf<Orders>(),
  },
  pool: {
    dependsOn: ['config'],
    create: async ({ config }) => new Pool({ connectionString: config.url }),
    adapter: adapters.pg(),
  },
  config: asValue({ url: '' }),
  mode: { value: 'a' },
})

// Shared between services.
const storage = {
  pool: define({
    dependsOn: ['config'],
    create: async ({ config }: { config: Config }) => new Pool({ connectionString: config.url }),
    start: (pool) => pool.query('select 1'),
    adapter: adapters.pg(),
  }),
  orders: define({
    dependsOn: ['pool'],
    closesBefore: ['config'],
    create: ({ pool }: { pool: Pool }) => new Orders(pool),
    dispose: (orders) => orders.flush(),
  }),
  retries: define({ value: 3 }),
}
const base = createContainer().register('config', { value: { url: '', port: 1 } })
const whole = base.register(storage)
expectTypeOf(whole.cradle.pool).toEqualTypeOf<Pool>()
expectTypeOf(whole.cradle.orders).toEqualTypeOf<Orders>()
expectTypeOf(whole.cradle.retries).toEqualTypeOf<number>()
expectTypeOf(base.register('db', storage.pool).cradle.db).toEqualTypeOf<Pool>()
const spread = createContainer().register({ ...storage, config: { value: { url: '' } } })
expectTypeOf(spread.cradle.orders).toEqualTypeOf<Orders>()

// Annotated by hand.
const pool: Definition<Pool> = { create: () => new Pool(), dispose: (made) => made.end() }
expectTypeOf(base.register('pool', pool).cradle.pool).toEqualTypeOf<Pool>()
expectTypeOf(base.register({ pool }).cradle.pool).toEqualTypeOf<Pool>()

// Nothing in it is plain before its callbacks are typed.
const late = base.register({ signal: { create: (_, { stopping }) => stopping } })
expectTypeOf(late.cradle.signal).toEqualTypeOf<AbortSignal>()
createContainer<{ config: Config; greeter: { greet(name: string): string } }>().register({
  greeter: {
    dependsOn: ['config'],
    create: ({ config }) => ({ greet: (name) => config.url + name.trim() }),
  },
})

// `create` takes its context, and so is typed after the adapter has first been looked at.
const watched = define({
  dependsOn: ['config'],
  create: (deps: { config: Config }, { signal }) =>
    new Pool({ connectionString: deps.config.url, keepAlive: !signal.aborted }),
  adapter: adapters.pg(),
})
expectTypeOf(base.register({ watched }).cradle.watched).toEqualTypeOf<Pool>()

createContainer<any>().register({
  loose: { dependsOn: ['other'], create: ({ other }) => other.a, dispose: (loose) => loose.b },
})

// Values with methods, which the compiler also leaves for later.
const methods = base.register({
  defined: define({
    value: {
      size() {
        return 1
      },
    },
    dispose: (value) => value.size(),
  }),
  inline: {
    value: {
      size() {
        return 1
      },
    },
  },
  made: {
    create() {
      return new Clock()
    },
  },
})
expectTypeOf(methods.cradle.defined.size()).toExtend<number>()
expectTypeOf(methods.cradle.inline.size()).toExtend<number>()
expectTypeOf(methods.cradle.made).toEqualTypeOf<Clock>()
createContainer<{ mailer: { send(to: string): string } }>().register({
  mailer: { value: { send: (to) => to.trim() } },
})
