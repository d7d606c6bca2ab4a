import { tracingChannel } from 'node:diagnostics_channel'
import { isPromise } from 'node:util/types'

export type Hook = 'create' | 'start' | 'ready' | 'run' | 'check' | 'dispose' | 'force'

/** The message on the `winddown` tracing channel. */
export interface HookTrace {
  readonly name: string
  readonly hook: Hook
  result?: unknown
  error?: unknown
}

const channel = tracingChannel<unknown, HookTrace>('winddown')

/** Calls a hook in the tracing channel. Unlike `tracePromise`, it leaves a synchronous one so. */
export function traced<C>(
  name: string,
  hook: Hook,
  call: (context: C) => unknown,
  context: C,
): unknown {
  if (!channel.hasSubscribers) return call(context)
  const trace: HookTrace = { name, hook }
  const result = channel.traceSync(() => call(context), trace)
  return isPromise(result) ? publishOutcome(trace, result) : result
}

async function publishOutcome(trace: HookTrace, promise: Promise<unknown>): Promise<unknown> {
  try {
    return (trace.result = await promise)
  } catch (error) {
    trace.result = undefined
    trace.error = error
    channel.error.publish(trace)
    throw error
  } finally {
    channel.asyncStart.publish(trace)
    channel.asyncEnd.publish(trace)
  }
}
