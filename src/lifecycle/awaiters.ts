// A hook that awaits something which is waiting for that hook would never end. V8's async stack
// traces show who awaits the running function, at no cost until someone looks. AsyncLocalStorage
// would slow every promise down, and could not tell a call that is awaited from one that is not.
import { spin } from './async.js'
import type { Callee } from './call.js'

/** An async function whose name no other has. It awaits one hook at a time, that of `owner`. */
interface Awaiter {
  (result: unknown): Promise<unknown>
  owner?: Callee
}

const MOST_FRAMES = 200
/** Naming a function is slow, so awaiters are used again. */
const MOST_IDLE = 1000

const idle: Awaiter[] = []
/** Weak, so that a hook which never ends is garbage like any other promise. */
const byName = new Map<string | null, WeakRef<Awaiter>>()
let made = 0

/** Awaits the result of one of `owner`'s hooks, in a frame that `findWaitingHooks` can recognise. */
export function awaitHookOf(owner: Callee, result: unknown): Promise<unknown> {
  const awaiter = idle.pop() ?? makeAwaiter(`winddown hook ${++made}`)
  awaiter.owner = owner
  return awaiter(result)
}

/** The owners of the hooks that await, directly or not, the async function that awaits this. */
export async function findWaitingHooks(): Promise<Callee[]> {
  // A promise that is returned through async functions is linked to theirs a few turns later.
  await spin()
  const { prepareStackTrace, stackTraceLimit } = Error
  Error.stackTraceLimit = MOST_FRAMES
  Error.prepareStackTrace = (_, frames) => frames
  const frames = new Error().stack as unknown as NodeJS.CallSite[]
  Object.assign(Error, { prepareStackTrace, stackTraceLimit })
  return frames.flatMap((frame) => byName.get(frame.getFunctionName())?.deref()?.owner ?? [])
}

function makeAwaiter(name: string): Awaiter {
  const awaiter: Awaiter = async (result) => {
    try {
      return await result
    } finally {
      awaiter.owner = undefined
      if (idle.length < MOST_IDLE) idle.push(awaiter)
      else byName.delete(name)
    }
  }
  byName.set(name, new WeakRef(awaiter))
  return Object.defineProperty(awaiter, 'name', { value: name })
}
