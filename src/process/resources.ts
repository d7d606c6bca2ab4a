import { adapters } from '../adapters/index.js'
import { has } from '../adapters/kit/index.js'
import type { Definition } from '../container/definition-types.js'
import { WinddownError } from '../errors.js'
import { isPlainObject } from '../fields.js'
import { isPromiseLike } from '../lifecycle/async.js'
import { show } from '../text.js'

type Having<Member extends string> = { readonly [Name in Member]: unknown }

/** What an adapter recognises, by public members. Unlike an adapter's own type, it admits no stub. */
type Recognised =
  | Having<'listen' | 'close'> // Node's servers, Fastify, socket.io
  | Having<'handleUpgrade' | 'close'> // ws
  | Having<'enableShutdownHooks'> // NestJS
  | Having<'tryShutdown'> // grpc-js
  | Having<'waitUntilReady' | 'disconnect'> // BullMQ
  | Having<'defineCommand' | 'quit'> // ioredis
  | Having<'isOpen' | 'connect'> // node-redis
  | Having<'connect' | 'query' | 'end'> // pg
  | Having<'$disconnect'> // Prisma
  | Having<'startSession'> // mongodb, mongoose
  | Having<'execute' | 'end'> // mysql2
  | Having<'getConnection' | 'end'> // a mysql2 pool cluster
  | Having<'unsafe' | 'end'> // postgres.js
  | Having<'raw' | 'migrate'> // knex
  | Having<'createQueryRunner'> // TypeORM
  | Having<'authenticate' | 'close'> // Sequelize
  | Having<'createChannel' | 'close'> // amqplib, amqp-connection-manager
  | Having<'commitOffsets' | 'disconnect'> // a kafkajs consumer
  | Having<'sendBatch' | 'disconnect'> // a kafkajs producer
  | Having<'isDraining' | 'request'> // NATS
  | Having<'getPending' | 'close' | 'status'> // JetStream's messages
  | Having<'updateOption' | 'stop'> // sqs-consumer
  | Having<'start' | 'stop' | 'on'> // node-cron
  | Having<'fireOnTick'> // cron
  | Having<'nextRun' | 'isBusy'> // croner
  | Having<'kill' | 'spawnfile'> // a child process
  | Having<'shutdown' | 'start'> // OpenTelemetry's SDK
  | Having<'shutdown' | 'forceFlush'> // its providers
  | Having<'captureException' | 'close'> // Sentry

/** An object that an adapter recognises, a function to call, or a definition. */
export type Resource =
  | Recognised
  | (() => unknown)
  | (Definition<any, any, string, string> & (Having<'value'> | Having<'create'> | Having<'run'>))

/** Says how one entry of the one-call API's `resources` closes. */
export function defineResource(name: string, thing: unknown): Definition {
  // By name, so that the rare adapters are loaded only if no other knows it.
  const names = Object.keys(adapters) as (keyof typeof adapters)[]
  const known = names.find((each) => adapters[each].recognises(thing))
  if (known) return { value: thing, adapter: adapters[known]() as Definition['adapter'] }

  const problem = mistakeIn(thing)
  if (problem) throw new WinddownError('INVALID_DEFINITION', `Resource ${show(name)} ${problem}`)
  // No argument: a bound close() would take it for `force`, or for a callback.
  if (typeof thing === 'function') return { value: thing, dispose: () => thing() }
  return thing as Definition
}

function mistakeIn(thing: unknown): string | undefined {
  if (has(thing, 'listen', 'use')) {
    return 'is an Express or Koa app, not its server. Pass what app.listen() returns.'
  }
  if (isPromiseLike(thing)) return 'is a promise. Await it first.'
  if (typeof thing === 'function') {
    const isClass = /^class\b/.test(Function.prototype.toString.call(thing))
    return isClass ? 'is a class. Pass an instance of it.' : undefined
  }
  if (isDefinition(thing)) return undefined
  const known = Object.values(adapters).flatMap(({ accepts }) => accepts)
  return (
    'is nothing that winddown recognises, and it guesses no closing method. Pass a function that ' +
    `closes it, such as () => thing.close(), or a definition. It recognises: ${known.join('; ')}.`
  )
}

function isDefinition(thing: unknown): boolean {
  return isPlainObject(thing) && ['value', 'create', 'run'].some((field) => has(thing, field))
}
