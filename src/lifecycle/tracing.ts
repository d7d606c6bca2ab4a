import { tracingChannel } from 'node:diagnostics_channel'
import { isPromise } from 'node:util/types'

/** The message on the `winddown` tracing channel. */
export interface HookTrace {
  readonly name: string
  readonly hook: 'create' | 'start' | 'ready' | 'dispose' | 'force'
  result?: unknown
  error?: unknown
}

const channel = tracingChannel<unknown, HookTrace>('winddown')

/** Calls a hook in the tracing channel. Unlike `tracePromise`, it leaves a synchronous one so. */
export function traced<T>(name: string, hook: HookTrace['hook'], call: () => T): T {
  if (!channel.hasSubscribers) return call()
  const trace: HookTrace = { name, hook }
  const result = channel.traceSync(call, trace) as T
  if (isPromise(result)) void publishOutcome(trace, result)
  return result
}

async function publishOutcome(trace: HookTrace, promise: Promise<unknown>): Promise<void> {
  try {
    trace.result = await promise
  } catch (error) {
    trace.result = undefined
    trace.error = error
    channel.error.publish(trace)
  }
  channel.asyncStart.publish(trace)
  channel.asyncEnd.publish(trace)
}
