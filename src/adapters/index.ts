import * as backends from './backends/index.js'
import { beforeRefusing } from './kit/define.js'
import type * as Rare from './rare.js'
import * as servers from './servers/index.js'

/** These are a file of their own in the build, which a service that uses none of them never loads. */
const RARE = [
  'amqp',
  'kafka',
  'nats',
  'sqs',
  'childProcess',
  'cron',
  'grpc',
  'nest',
  'telemetry',
  'knex',
  'mongo',
  'mysql',
  'postgres',
  'sequelize',
  'typeorm',
] as const

const loadRare = (): typeof Rare => require('./rare.js') as typeof Rare

export const adapters = { ...backends, ...servers } as typeof backends &
  typeof servers &
  typeof Rare

for (const name of RARE) {
  Object.defineProperty(adapters, name, { enumerable: true, get: () => loadRare()[name] })
}
beforeRefusing(loadRare)
