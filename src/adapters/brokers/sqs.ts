import type { AttachContext, Attachment } from '../../lifecycle/adapter.js'
import { defineAdapter, has, InFlight, until, wrapMethod } from '../kit/index.js'
import { listCounts } from './counts.js'

/** The second form is for a test's stub. Its `never` fields rule out other things that stop. */
export type SqsConsumer = { stop(): unknown } & (
  | { updateOption(...args: any[]): unknown }
  | { start?: never; nextRun?: never; on?: never; closed?: never }
)

interface Consumer {
  readonly status: { readonly isRunning: boolean; readonly isPolling: boolean }
  stop(): void
  emit(event: string, ...args: unknown[]): boolean
  abortController?: AbortController
  pollingTimeoutId?: NodeJS.Timeout
  handleMessage?: unknown
  handleMessageBatch?: unknown
}

/** A poll of a queue that holds messages is answered well within this time. */
const ANSWER_MS = 1000

/** For a `Consumer` of sqs-consumer: finishes and deletes its messages, and ends an idle poll. */
export const sqs = defineAdapter<SqsConsumer>({
  name: 'adapters.sqs',
  stage: 'worker',
  closesWith: ['stop'],
  kinds: [
    {
      label: 'an sqs-consumer Consumer',
      recognises: (thing) => has(thing, 'updateOption', 'start', 'stop'),
      needs: ['status.isPolling', 'sqsSendOptions', 'handleMessage', 'handleMessageBatch'],
      attach,
    },
  ],
})

function attach(consumer: Consumer, context: AttachContext): Attachment {
  // Counted apart from the poll, which leaves a handler behind after `handleMessageTimeout`.
  const handlers = new InFlight('handler', context.noteWork)
  handlers.countCalls(
    consumer,
    consumer.handleMessageBatch ? 'handleMessageBatch' : 'handleMessage',
  )
  let received = 0
  let polledAt = performance.now()
  let pollError: unknown
  let stopping = false
  let aborted: 'poll' | 'everything' | undefined

  wrapMethod(consumer, 'emit', (emit) => (event, ...args) => {
    if (event === 'message_received') received++
    if (event === 'started' || event === 'empty' || event === 'response_processed') {
      received = 0
      polledAt = performance.now()
    }
    if (event === 'empty' || event === 'message_received') pollError = undefined
    if (event === 'error') {
      const [error, messages] = args
      // The library reports our abort as an error, which is a crash if nothing listens.
      if (aborted === 'everything' || (aborted && !messages)) return false
      if (!messages) pollError = error
      else if (stopping && error.name === 'SQSError') {
        context.cut(listCounts({ 'undeleted message': [messages].flat().length })!)
      }
    }
    return emit(event, ...args)
  })

  /** Not `stop({ abort: true })`, which does nothing after a first `stop()`. */
  function abort(what: typeof aborted): void {
    aborted = what
    consumer.abortController?.abort()
  }

  const isOver = () => !consumer.status.isPolling
  const unfinished = () => listCounts({ message: received }) ?? handlers.pending()

  return {
    async dispose({ signal }) {
      stopping = true
      consumer.stop()
      // Messages in an aborted answer stay hidden for their visibility timeout.
      const answerMs = Math.min(ANSWER_MS, context.timeoutMs / 4)
      const isIdle = () => !unfinished() && performance.now() - polledAt > answerMs
      await until(() => isOver() || isIdle(), signal)
      if (!isOver()) {
        abort('poll')
        // A handler that began before the attach may still have a message to delete.
        consumer.abortController = new AbortController()
      }
      await until(() => isOver() && !handlers.busy(), signal)
      // Older versions plan one more poll, which can be 10 s away.
      clearTimeout(consumer.pollingTimeoutId)
    },

    force() {
      const dropped = unfinished()
      if (dropped) context.cut(dropped)
      consumer.stop()
      abort('everything')
    },

    check() {
      if (pollError) throw pollError
      return consumer.status.isRunning
    },

    pending: () => unfinished() ?? 'a reply from SQS',
  }
}
