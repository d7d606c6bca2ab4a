import { expectTypeOf } from 'expect-type'
import { Pool } from 'pg'
import { createContainer, define, formatReport, type HealthReport } from 'winddown'
import { Component, OnCheck, OnRun } from 'winddown/decorators'

const container = createContainer({ startTimeoutMs: Infinity })
  .register('url', { value: 'postgres://' })
  .register('pool', {
    dependsOn: ['url'],
    create: ({ url }) => new Pool({ connectionString: url }),
    retry: { attempts: 3 },
    check: (pool, { signal }) => signal.aborted || pool.query('select 1'),
    critical: true,
  })
  .register('outbox', {
    dependsOn: ['pool'],
    everyMs: 500,
    run: ({ pool }, { track }) => track(pool.query('select 1'), 'relay'),
    check: ({ pool }) => pool.totalCount > 0,
    dispose: ({ pool }) => pool.query('select 1'),
  })
  .register('annotated', {
    dependsOn: ['url'],
    create: ({ url }) => new Pool({ connectionString: url }),
    run: (pool: Pool) => pool.query('select 1'),
  })
  .register('counter', { value: { n: 0 }, run: (counter) => counter.n++, check: false })
  .register({ sweep: { dependsOn: ['pool'], run: ({ pool }) => pool.query('vacuum') } })

expectTypeOf(container.health()).toEqualTypeOf<Promise<HealthReport>>()
formatReport(container.startReport!)

container.register(
  'shared',
  define({ dependsOn: ['pool'], run: ({ pool }: { pool: Pool }) => pool.query('select 1') }),
)

// @ts-expect-error
container.register('unlisted', { dependsOn: ['pool'], run: ({ url }) => url })
// @ts-expect-error
container.register('wrong', { create: () => 1, run: (pool: Pool) => pool })
// @ts-expect-error
container.register('late', { run() {}, retry: 3 })

container
  .override('url', { value: 'postgres://test' })
  .override('pool', { create: ({ url }) => new Pool({ connectionString: url }), retry: false })
  .override('pool', { dispose: (pool) => pool.end() })
// @ts-expect-error
container.override('url', { value: 1 })
// @ts-expect-error
container.override('nothing', { value: 1 })

@Component('relay', { everyMs: 500, retry: true, critical: true })
export class Relay {
  @OnRun()
  async relay({ signal }: { signal: AbortSignal }): Promise<void> {
    signal.throwIfAborted()
  }

  @OnCheck()
  isConnected(): boolean {
    return true
  }
}
