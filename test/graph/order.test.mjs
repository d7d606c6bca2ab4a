import { createServer } from 'node:http'
import { expect } from 'chai'
import Fastify from 'fastify'
import { asFunction, createContainer } from 'winddown'

/** Each line is `name[:stage] [> needs…]`. A name in brackets has nothing to close. */
function planOf(...lines) {
  const container = createContainer()
  for (const line of lines) {
    const [head, needs] = line.split(' > ')
    const [name, stage] = head.replace(/[()]/g, '').split(':')
    const dispose = head.startsWith('(') ? undefined : () => {}
    container.register(name, { create: () => ({}), dependsOn: needs?.split(' '), stage, dispose })
  }
  return container
    .plan()
    .map((level) => `[${level.join(', ')}]`)
    .join(' ')
}

describe('the plan', () => {
  const cases = {
    'puts the server first and Prisma last with no stages': [
      ['server > prisma', 'worker > queue prisma', 'queue > redis', 'prisma', 'redis'],
      '[server, worker] [queue] [prisma, redis]',
    ],
    'gives each stage its own levels': [
      [
        'server:server > prisma',
        'worker:worker > queue prisma',
        'queue:queue > redis',
        'prisma:database',
        'redis:cache',
      ],
      '[server] [worker] [queue] [redis] [prisma]',
    ],
    'orders stages that have no edges': [
      ['t:telemetry', 'd:database', 'c:cache', 'q:queue', 'x', 'w:worker', 's:server'],
      '[s] [w] [x] [q] [c] [d] [t]',
    ],
    'passes order through what has nothing to close': [
      ['a > b', '(b) > c', '(c) > d', 'd'],
      '[a] [d]',
    ],
    'does not count a dependent that has nothing to close': [
      ['(facade) > server', 'server > db', 'worker > queue', 'queue > db', 'db'],
      '[server, worker] [queue] [db]',
    ],
    'moves a stageless dependent of a server up into its stage': [
      ['hub > glue', '(glue) > http', 'http:server', 'jobs:worker'],
      '[hub] [http] [jobs]',
    ],
    'has a dependency wait for a dependent of a later stage': [
      ['db:database > tunnel', 'tunnel', 'redis:cache', 'http:server'],
      '[http] [redis] [db] [tunnel]',
    ],
    'has a server wait for a worker that depends on it': [
      ['http:server', 'jobs:worker > http', 'admin:server'],
      '[admin] [jobs] [http]',
    ],
    'ignores the stage of what has nothing to close': [
      ['(schema:database) > mailer', 'mailer', 'redis:cache'],
      '[mailer] [redis]',
    ],
    'closes an unconnected stageless component last in its stage': [
      ['loner > config', '(config)', 'server > repo', 'repo > db', 'db'],
      '[server] [repo] [loner, db]',
    ],
    'keeps an unconnected component out of the level of a stageless server': [
      ['loner', 'server > db', 'db:database'],
      '[server] [loner] [db]',
    ],
    'closes unconnected components together': [['a', 'b'], '[a, b]'],
    'closes late what only an earlier stage depends on': [
      ['http:server > mailer', 'mailer', 'cron > repo', 'repo'],
      '[http] [cron] [mailer, repo]',
    ],
    'is empty when nothing closes': [['(a) > b', '(b)'], ''],
  }
  for (const [title, [graph, plan]] of Object.entries(cases)) {
    it(title, () => expect(planOf(...graph)).to.equal(plan))
  }

  it('builds nothing, and leaves out what start() would not build', () => {
    const create = () => expect.fail('built')
    const container = createContainer().register({
      server: { create, dispose() {}, closesBefore: ['needed'], dependsOn: ['traced'] },
      needed: { create, dispose() {}, lazy: true },
      spare: { create, dispose() {}, lazy: true },
      traced: asFunction(create)
        .singleton()
        .disposer(() => {}),
    })
    expect(container.plan()).to.deep.equal([['server'], ['needed', 'traced']])
  })

  for (const [kind, make] of Object.entries({
    'Node server': createServer,
    'Fastify app': Fastify,
  })) {
    it(`takes a ${kind} with no stage for a server, also from a resolver`, () => {
      const closing = (factory, lifetime) => asFunction(factory, { lifetime, dispose() {} })
      const container = createContainer().register({
        db: closing(() => ({ close() {}, listen() {} }), 'SINGLETON'),
        tx: closing(({ db }) => ({ db }), 'SCOPED'),
        server: closing(() => make(), 'SINGLETON'),
        declared: { value: make(), dispose() {} },
        staged: { value: make(), dispose() {}, stage: 'telemetry' },
      })
      const scope = container.createScope()
      for (const name of ['server', 'tx']) scope.resolve(name)
      expect(container.plan()).to.deep.equal([['server', 'declared'], ['tx'], ['db'], ['staged']])
    })
  }

  it('closes the newer instance of a late cycle first, and keeps the edges around it', async () => {
    const part = (factory) =>
      asFunction(factory)
        .singleton()
        .disposer(() => {})
    const container = createContainer().register({
      top: part(({ old }) => ({ old })),
      old: part((cradle) => ({ later: () => [cradle.young, cradle.bottom] })),
      young: part(({ old }) => ({ old })),
      bottom: part(() => ({})),
    })
    container.resolve('top').old.later()
    await container.dispose()
    const order = container.report.components.map(({ name, level }) => `${level} ${name}`)
    expect(order).to.deep.equal(['0 top', '1 young', '2 old', '3 bottom'])
  })
})
