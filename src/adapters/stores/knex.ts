import { abandon, defineAdapter, has, type Kind } from '../kit/index.js'
import { type Connection, hangUp, sever, watchDriver, workOf } from './drivers/connection.js'
import { attachStore } from './store.js'

export interface Knex {
  destroy(): unknown
  // Streams, mysql2, mongoose, node-redis and TypeORM have a destroy() too.
  pipe?: never
  openUri?: never
  execute?: never
  sendCommand?: never
  createQueryRunner?: never
}

/** A pool of tarn, the library that knex uses with every driver. */
interface Pool {
  readonly used: { readonly resource: Connection }[]
  readonly free: { readonly resource: Connection }[]
  readonly pendingAcquires: { abort(): void }[]
  release(connection: Connection): unknown
}

interface Instance {
  /** It has no pool after `destroy()`, until `initialize()`. */
  readonly client: { readonly pool?: Pool; readonly dialect: string }
  raw(sql: string): PromiseLike<unknown>
  destroy(): Promise<void>
}

const resources = (entries: Pool['used'] = []) => entries.map(({ resource }) => resource)

const instance: Kind<Instance> = {
  label: 'a knex instance',
  recognises: (thing) => has(thing, 'raw', 'destroy', 'client', 'migrate'),
  needs: ({ client }) =>
    client.pool ? ['used', 'free', 'pendingAcquires'].map((name) => `client.pool.${name}`) : [],
  attach(knex, context) {
    const { client } = knex
    const opened = watchDriver(client, 'driver')
    const inUse = () => resources(client.pool?.used)
    const all = () => [...new Set([...opened, ...inUse(), ...resources(client.pool?.free)])]
    function destroy(): Promise<void> {
      for (const connection of inUse()) client.pool?.release(connection)
      return knex.destroy()
    }
    return attachStore(
      {
        work: () => [workOf(inUse(), client.pool?.pendingAcquires.length ?? 0)],
        ping: () => knex.raw(client.dialect === 'oracle' ? 'select 1 from dual' : 'select 1'),
        close: () => hangUp(all(), destroy),
        force() {
          for (const waiter of client.pool?.pendingAcquires.splice(0) ?? []) waiter.abort()
          all().forEach(sever)
          abandon(destroy())
        },
      },
      context,
    )
  },
}

/** For a knex instance, on any driver. */
export const knex = defineAdapter<Knex>({
  name: 'adapters.knex',
  stage: 'database',
  closesWith: ['destroy'],
  kinds: [instance],
})
