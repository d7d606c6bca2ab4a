import { abandon, defineAdapter, has, InFlight, type Kind } from '../kit/index.js'
import { type Instance, storeOf } from './drivers/typeorm.js'
import { attachStore } from './store.js'

export interface DataSource {
  destroy(): unknown
  // Streams, mysql2, mongoose, node-redis and knex have a destroy() too.
  pipe?: never
  openUri?: never
  execute?: never
  sendCommand?: never
  raw?: never
}

const PINGS: Record<string, string> = { oracle: 'select 1 from dual', sap: 'select 1 from dummy' }

/** `destroy()` rejects unless the data source is initialized. */
const close = (source: Instance) => (source.isInitialized ? source.destroy() : undefined)

const dataSource: Kind<Instance> = {
  label: 'a TypeORM DataSource',
  recognises: (thing) => has(thing, 'createQueryRunner', 'isInitialized', 'initialize', 'driver'),
  attach(source, context) {
    const initializing = new InFlight('initialize')
    initializing.countCalls(source, 'initialize')
    const store = storeOf(source, () => close(source), context)
    const starting = () => ({
      running: initializing.busy() || source.isInitializing ? 1 : 0,
      waiting: 0,
      held: 0,
    })
    const attachment = attachStore(
      {
        ping: () => source.query(PINGS[source.options.type] ?? 'select 1'),
        ...store,
        work: () => [starting(), ...store.work()],
        force() {
          store.force()
          abandon(close(source))
        },
      },
      context,
    )
    // By now the pools exist, so a warning about them comes at start-up.
    return { ...attachment, ready: () => void store.work() }
  },
}

/** For a TypeORM `DataSource`, initialized or not, with its read replicas. */
export const typeorm = defineAdapter<DataSource>({
  name: 'adapters.typeorm',
  stage: 'database',
  closesWith: ['destroy'],
  kinds: [dataSource],
})
