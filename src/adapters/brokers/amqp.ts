import type { AttachContext, Attachment } from '../../lifecycle/adapter.js'
import { noop } from '../../lifecycle/async.js'
import { defineAdapter, has, type Kind, wrapMethod } from '../kit/index.js'
import type { Manager, Model, RecoveringModel, Wrapper } from './amqp/internals.js'
import { Session } from './amqp/session.js'

/** A connection or a connection manager. The second form is for a test's stub. */
export type AmqpConnection = { close(): unknown } & (
  { createChannel(...args: any[]): unknown } | { on?: never; closed?: never; query?: never }
)

const isModel = (thing: object) => has(thing, 'createChannel', 'createConfirmChannel', 'close')

const plain: Kind<Model> = {
  label: 'an amqplib connection',
  recognises: (thing) => isModel(thing) && !has(thing, 'waitForConnect'),
  needs: ['channels', 'freshChannel', 'stream', 'expectSocketClose'].map((n) => `connection.${n}`),
  attach(model, context) {
    const session = new Session(context)
    session.watch(model)
    let hasDied = false
    // Some errors come only with 'error', some only with 'close', and some with both.
    function died(error?: Error): void {
      if (!error || hasDied || session.isClosing) return
      hasDied = true
      context.fail(error)
    }
    model.on('error', died).on('close', died)
    return session.attachment(() => model.close(noop))
  },
}

const recovering: Kind<RecoveringModel> = {
  label: 'an amqplib connection with recovery',
  recognises: (thing) => isModel(thing) && has(thing, 'waitForConnect'),
  needs: ['_core._model', '_core._openModel'],
  attach(owner, context) {
    const session = new Session(context)
    if (owner._core._model) session.watch(owner._core._model)
    // The 'connect' event comes after `setup`, in which the consumers begin.
    wrapMethod(owner._core, '_openModel', (open) => async () => {
      const model: Model = await open()
      session.watch(model)
      return model
    })
    // An attempt that was under way at the attach did not pass through that wrapper.
    owner.prependListener('connect', (model) => session.watch(model))
    owner.on('error', noop).on('reconnect-failed', context.fail)
    return session.attachment(() => owner.close(noop))
  },
}

const managed: Kind<Manager> = {
  label: 'an amqp-connection-manager connection',
  recognises: (thing) => has(thing, 'createChannel', 'isConnected', 'reconnect'),
  needs: ['_channels', 'connection'],
  attach: attachManager,
}

function attachManager(manager: Manager, context: AttachContext): Attachment {
  const queued = () => manager._channels.reduce((sum, wrapper) => sum + wrapper.queueLength(), 0)
  const session = new Session(context, queued)

  /** A wrapper drops the promise that its consumer's handler returns. */
  function watch(wrapper: Wrapper): Wrapper {
    for (const consumer of wrapper._consumers ?? []) {
      consumer.onMessage = session.reporting(consumer.onMessage)
    }
    wrapMethod(wrapper, 'consume', (consume) => (queue, onMessage, ...rest) => {
      return consume(queue, session.reporting(onMessage), ...rest)
    })
    return wrapper
  }

  manager._channels.forEach(watch)
  wrapMethod(manager, 'createChannel', (create) => (options) => watch(create(options)))
  if (manager.connection) session.watch(manager.connection)
  manager.prependListener('connect', ({ connection }) => session.watch(connection))

  return session.attachment(() => {
    // If an attempt to connect is under way and fails, the manager plans another all the same.
    manager.on('connectFailed', () => queueMicrotask(() => manager._cancelRetriesHandler?.()))
    return manager.close()
  })
}

/** For a connection of amqplib or amqp-connection-manager, with all of its channels. */
export const amqp = defineAdapter<AmqpConnection>({
  name: 'adapters.amqp',
  stage: 'queue',
  closesWith: ['close'],
  kinds: [plain, recovering, managed],
})
