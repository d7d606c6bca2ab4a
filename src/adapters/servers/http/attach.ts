import type { EventEmitter } from 'node:events'
import type { AttachContext, Attachment } from '../../../lifecycle/adapter.js'
import { Drain } from './drain.js'
import type { NodeServer } from './internals.js'
import type { HttpOptions } from './limits.js'
import { Listening } from './listening.js'

export interface ServerHooks extends Attachment {
  readonly ready: () => Promise<void>
  readonly shed: () => void
  readonly quiesce: () => void
  readonly dispose: () => Promise<void>
  readonly force: () => void
  readonly check: () => void
  readonly pending: () => string | undefined
}

export function serverHooks(drain: Drain, listening: Listening): ServerHooks {
  return {
    ready: () => listening.ready(),
    shed: () => drain.shed(),
    quiesce: () => drain.stop(),
    dispose() {
      listening.release()
      return drain.finish()
    },
    force: () => drain.force(),
    check: () => listening.check(),
    pending: () => drain.pending(),
  }
}

export function attachServer(
  server: NodeServer,
  options: HttpOptions,
  context: AttachContext,
  errors?: EventEmitter,
): ServerHooks {
  const drain = new Drain(options, context)
  // Once stopped, a `close()` from the application's own dispose hook joins the drain.
  drain.watch(server, (callback) => {
    if (drain.stopped) drain.finish().then(() => callback(), callback)
    return drain.stopped
  })
  return serverHooks(drain, new Listening(server, errors))
}
