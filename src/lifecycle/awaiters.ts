// A hook that awaits something which is waiting for that hook would never end. V8's async stack
// traces show who awaits the running function, at no cost until someone looks. AsyncLocalStorage
// would slow every promise down, and could not tell a call that is awaited from one that is not.
import { show } from '../text.js'
import { spin } from './async.js'
import type { Callee } from './call.js'

type Awaiter = (result: unknown) => Promise<unknown>

const awaiters = new WeakMap<Callee, Awaiter>()
/** Numbers the frames, as two containers may have components of one name. */
let named = 0

const MOST_FRAMES = 200

/** Awaits the result of one of `owner`'s hooks, in a frame that bears its name. */
export function awaitHookOf(owner: Callee, result: unknown): Promise<unknown> {
  let awaiter = awaiters.get(owner)
  if (!awaiter) {
    const awaitHook: Awaiter = async (promise) => await promise
    awaiter = Object.defineProperty(awaitHook, 'name', {
      value: `a hook of ${show(owner.label)} (${++named})`,
    })
    awaiters.set(owner, awaiter)
  }
  return awaiter(result)
}

/** The one of `suspects` that has a hook which awaits the async function that awaits this. */
export async function findAwaiter<T extends { readonly component: Callee }>(
  suspects: readonly T[],
): Promise<T | undefined> {
  // A promise that is returned through async functions is linked to theirs a few turns later.
  await spin()
  const { prepareStackTrace, stackTraceLimit } = Error
  Error.stackTraceLimit = MOST_FRAMES
  Error.prepareStackTrace = (_, frames) => new Set(frames.map((frame) => frame.getFunctionName()))
  const names = new Error().stack as unknown as Set<string | null | undefined>
  Object.assign(Error, { prepareStackTrace, stackTraceLimit })
  return suspects.find((suspect) => names.has(awaiters.get(suspect.component)?.name))
}
