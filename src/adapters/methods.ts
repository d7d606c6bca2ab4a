import { WinddownError } from '../errors.js'
import type { AttachContext } from '../lifecycle/adapter.js'
import { DEFAULT_TIMEOUT_MS } from '../lifecycle/deadline.js'
import { show } from '../text.js'

/** How an error speaks of the instance. Outside a container it has no name. */
export function subjectOf(context: AttachContext | undefined): string {
  return context ? `Component ${show(context.name)}` : 'The instance'
}

/** The container's deadline, or the default one outside a container. */
export function timeoutOf(context: AttachContext | undefined): number {
  return context?.timeoutMs ?? DEFAULT_TIMEOUT_MS
}

/** Refuses an instance that has none of the methods with which `adapter` could close it. */
export function requireMethod(
  adapter: string,
  instance: unknown,
  methods: readonly string[],
  context: AttachContext | undefined,
): void {
  const members = instance as Record<string, unknown> | null | undefined
  if (methods.some((method) => typeof members?.[method] === 'function')) return
  const wanted = methods.map((method) => `${method}()`).join(' or ')
  throw new WinddownError(
    'MISSING_METHOD',
    `${subjectOf(context)} has no ${wanted}, which adapters.${adapter}() needs. ` +
      'Pass the object that the adapter is for, or write a dispose hook instead.',
  )
}
