import { WinddownError } from '../../../errors.js'
import type { AttachContext } from '../../../lifecycle/adapter.js'
import { requireMethod, subjectOf } from '../../methods.js'
import { isNodeServer } from './internals.js'

type ServerAdapter = 'http' | 'fastify' | 'ws' | 'socketIo'

/**
 * Refuses what `adapter` cannot close. Every server has a `close`, but each takes other arguments
 * and waits for other things, so that the wrong adapter would hang or lose requests.
 */
export function requireServer(
  adapter: ServerAdapter,
  instance: unknown,
  context: AttachContext | undefined,
): void {
  const kind = kindOf(Object(instance))
  if (kind === undefined || kind === adapter) {
    return requireMethod(adapter, instance, ['close'], context)
  }
  throw new WinddownError('MISSING_METHOD', `${subjectOf(context)} ${ADVICE[kind]}`)
}

const ADVICE = {
  app:
    'is an Express or Koa app, not its server. ' +
    'Pass what app.listen() or http.createServer(app) returns.',
  http: 'is a Node server. Use adapters.http(), or the server option of the one-call API.',
  fastify: 'is a Fastify app. Use adapters.fastify(), or the fastify option of the one-call API.',
  ws: 'is a WebSocketServer. Use adapters.ws().',
  socketIo: 'is a socket.io server. Use adapters.socketIo().',
}

function kindOf(instance: object): keyof typeof ADVICE | undefined {
  if (isNodeServer(instance)) return 'http'
  if ('inject' in instance) return 'fastify'
  if ('handleUpgrade' in instance) return 'ws'
  if ('serverSideEmit' in instance) return 'socketIo'
  return 'listen' in instance && 'use' in instance && !('close' in instance) ? 'app' : undefined
}
