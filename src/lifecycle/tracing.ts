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
const { start, end, asyncStart, asyncEnd, error: failed } = channel

/** The same as `channel.hasSubscribers`, which alone would be a third of a transient's cost. */
function isHeard(): boolean {
  return (
    start.hasSubscribers ||
    end.hasSubscribers ||
    asyncStart.hasSubscribers ||
    asyncEnd.hasSubscribers ||
    failed.hasSubscribers
  )
}

/** Calls a hook in the tracing channel. Unlike `tracePromise`, it leaves a synchronous one so. */
export function traced<C>(
  owner: { readonly label: string },
  hook: Hook,
  call: (context: C) => unknown,
  context: C,
): unknown {
  return isHeard() ? trace({ name: owner.label, hook }, call, context) : call(context)
}

function trace<C>(message: HookTrace, call: (context: C) => unknown, context: C): unknown {
  const result = channel.traceSync(() => call(context), message)
  return isPromise(result) ? publishOutcome(message, result) : result
}

async function publishOutcome(message: HookTrace, promise: Promise<unknown>): Promise<unknown> {
  try {
    return (message.result = await promise)
  } catch (error) {
    message.result = undefined
    message.error = error
    failed.publish(message)
    throw error
  } finally {
    asyncStart.publish(message)
    asyncEnd.publish(message)
  }
}
