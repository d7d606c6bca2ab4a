import { Queue } from 'bullmq'
import { expectTypeOf } from 'expect-type'
import Fastify, { type FastifyInstance } from 'fastify'
import { Redis } from 'ioredis'
import { adapters, asFunction, asValue, createContainer } from 'winddown'
import type { Container, Scope } from 'winddown'

declare class PrismaClient {
  $disconnect(): Promise<void>
}
declare function buildApp(deps: { mail: Queue; prisma: PrismaClient }): Promise<FastifyInstance>

const container = createContainer({ timeoutMs: 30_000 })
  .register('prisma', { create: () => new PrismaClient(), adapter: adapters.prisma() })
  .register('redis', { create: () => new Redis(), dispose: (redis) => redis.quit() })
  .register('mail', {
    dependsOn: ['redis'],
    create: ({ redis }) => new Queue('mail', { connection: redis }),
    adapter: adapters.bullQueue(),
  })
  .register('server', {
    dependsOn: ['mail', 'prisma'],
    create: buildApp,
    start: (app) => app.listen({ port: 3000 }),
    adapter: adapters.fastify(),
  })

expectTypeOf(container.resolve('prisma')).toEqualTypeOf<PrismaClient>()
expectTypeOf(container.cradle.mail).toExtend<Queue>()
expectTypeOf(container.resolveAsync('server')).toEqualTypeOf<Promise<FastifyInstance>>()
expectTypeOf(container).toExtend<Container>()
expectTypeOf(container).toExtend<Container<{ prisma: PrismaClient }>>()
expectTypeOf(container).not.toExtend<Container<{ prisma: string }>>()
expectTypeOf(container).toExtend<Scope>()
void container.start('mail', 'server')

// `deps` holds what `dependsOn` names, and each hook gets the awaited instance.
container.register('report', {
  dependsOn: ['prisma'],
  closesBefore: ['redis'],
  async create(deps, { signal }) {
    expectTypeOf(deps).toEqualTypeOf<{ prisma: PrismaClient }>()
    expectTypeOf(signal).toEqualTypeOf<AbortSignal>()
    return new Date()
  },
  start: (date) => expectTypeOf(date).toEqualTypeOf<Date>(),
  dispose: (date) => expectTypeOf(date).toEqualTypeOf<Date>(),
  force: (date) => expectTypeOf(date).toEqualTypeOf<Date>(),
})
container.register('alone', { create: (deps) => expectTypeOf(deps).toEqualTypeOf<{}>() })

// A Fastify instance is thenable.
const apps = createContainer()
  .register('sync', {
    create: () => Fastify(),
    start: (app) => app.listen(),
    adapter: adapters.fastify(),
  })
  .register('async', {
    create: async () => Fastify(),
    start: (app) => app.listen(),
    adapter: adapters.fastify(),
  })
  .register('value', { value: Fastify(), adapter: adapters.fastify() })
  .register('ports', {
    dependsOn: ['sync', 'async', 'value'],
    create: (deps) => [deps.sync, deps.async, deps.value].flatMap((app) => app.addresses()),
  })
expectTypeOf(apps.cradle.sync).toExtend<FastifyInstance>()
expectTypeOf(apps.cradle.async).toExtend<FastifyInstance>()

// A promise from an awilix resolver is awaited for a dependent, but not by `resolve`.
const TOKEN = Symbol('token')
const mixed = createContainer()
  .register('port', { value: 3000 })
  .register(
    TOKEN,
    asFunction(async () => 'secret'),
  )
  .register('url', {
    dependsOn: ['port', TOKEN],
    create(deps) {
      expectTypeOf(deps).toEqualTypeOf<{ port: number; [TOKEN]: string }>()
      return deps.port > 0 ? new URL('http://localhost') : undefined
    },
  })
expectTypeOf(mixed.resolve(TOKEN)).toEqualTypeOf<Promise<string>>()
expectTypeOf(mixed.resolveAsync(TOKEN)).toEqualTypeOf<Promise<string>>()
expectTypeOf(mixed.cradle.url).toEqualTypeOf<URL | undefined>()

// A replacement's hooks get its own type, and the name keeps the one that it had.
const swapped = container.register('prisma', {
  create: () => ({ calls: 0, $disconnect: async () => {} }),
  dispose: (fake) => fake.calls++,
})
expectTypeOf(swapped).toEqualTypeOf(container)

// With a cradle, the order is free, and a name may be left for the scopes to register.
interface Cradle {
  mode: 'live' | 'test'
  user: { id: string }
  greet: (greeting: string) => string
}
const typed = createContainer<Cradle>()
typed.register('greet', {
  lifetime: 'scoped',
  dependsOn: ['user', 'mode'],
  create: (deps) => (greeting) => `${greeting.trim()} ${deps.user.id}`,
})
typed.register('mode', { value: 'live' })
typed.register('mode', { create: async () => 'test' as const })
const scope = typed
  .createScope()
  .register('user', asValue({ id: 'a' }))
  .register('length', { dependsOn: ['user'], create: ({ user }) => user.id.length })
expectTypeOf(scope.cradle.length).toEqualTypeOf<number>()
expectTypeOf(scope).not.toHaveProperty('start')

class Mailer {
  constructor(readonly queue: Queue) {}
}
expectTypeOf(container.register('mailer', Mailer).cradle.mailer).toEqualTypeOf<Mailer>()
expectTypeOf(container.register(Mailer)).toEqualTypeOf(container)

// A computed name does not make every later name a replacement.
declare const computed: string
createContainer().register(computed, { value: 1 }).register('text', { value: '' })
createContainer<any>().register('a', { dependsOn: ['b'], create: ({ b }) => b.anything })

export async function disposable(): Promise<void> {
  await using root = createContainer()
  await using _scope = root.createScope()
}

// The adapter is checked against what `create` makes, and not against the wider type of the name.
createContainer<{ url: string; cache: { get(key: string): Promise<string | null> } }>()
  .register('cache', {
    dependsOn: ['url'],
    create: ({ url }) => new Redis(url),
    adapter: adapters.redis(),
  })
  .register('cache', {
    dependsOn: ['url'],
    create: async ({ url }) => ({ get: async (key) => url + key.trim() }),
  })

// A hook above a `create` whose parameters need typing hides the instance from the compiler.
const hidden = createContainer().register('a', { dispose: (a) => a, create: (_deps) => new Date() })
expectTypeOf(hidden.cradle.a).toBeUnknown()

// A value's callbacks are typed by the name's type, if it has one.
typed.register('greet', { value: (greeting) => greeting.trim() })
const counter = createContainer().register('counter', {
  value: {
    count: 0,
    add(): number {
      return ++this.count
    },
  },
  dispose: (value) => value.add(),
})
expectTypeOf(counter.cradle.counter.add()).toEqualTypeOf<number>()
counter.register('counter', {
  value: {
    count: 1,
    add(): number {
      return this.count
    },
  },
})

// `this` in what `create` returns is the instance, and never a promise of it.
createContainer().register('counter', {
  create: (_deps) => ({
    count: 0,
    add() {
      return ++this.count
    },
  }),
})
