import { WinddownError } from '../errors.js'
import type { Attachment } from '../lifecycle/adapter.js'
import type { Lifecycle } from '../lifecycle/lifecycle.js'
import { show } from '../text.js'
import type { Definition } from './types.js'

/** Whether the definition itself says how its instance closes. */
export function declaresClose({ dispose, adapter }: Definition): boolean {
  return dispose !== undefined || adapter !== undefined
}

/** The instance's own disposal method, if it has one. No other method is ever guessed. */
export function disposerOf(instance: unknown): (() => unknown) | undefined {
  const disposable = instance as Partial<AsyncDisposable & Disposable> | null | undefined
  const method: unknown = disposable?.[Symbol.asyncDispose] ?? disposable?.[Symbol.dispose]
  return typeof method === 'function' ? () => method.call(instance) as unknown : undefined
}

/** Attaches the definition's adapter, if it has one. */
export function attach(
  name: string,
  { adapter }: Definition,
  instance: unknown,
  { limits: { timeoutMs }, events, stopping }: Lifecycle,
): Attachment | undefined {
  if (!adapter) return undefined
  const warn = (message: string): void => events.emit('warning', { name, message })
  const attachment = adapter.attach(instance, { name, timeoutMs, stopping, warn })
  if (typeof (attachment as Attachment | undefined)?.dispose === 'function') return attachment
  throw new WinddownError(
    'INVALID_FIELD',
    `Component ${show(name)}: its adapter's attach() must return { dispose }, ` +
      `got ${show(attachment)}.`,
  )
}

/** The definition's own hooks win over the adapter's, and those over `fallback`. */
export function mergeHooks(
  definition: Definition,
  instance: unknown,
  attachment: Attachment | undefined,
  fallback: (() => unknown) | undefined,
): Attachment | undefined {
  const dispose: Attachment['dispose'] | undefined = definition.dispose
    ? (context) => definition.dispose!(instance, context)
    : (attachment?.dispose.bind(attachment) ?? fallback)
  const force = definition.force
    ? () => definition.force!(instance)
    : attachment?.force?.bind(attachment)
  if (!attachment) return dispose && { dispose, force }
  return {
    dispose: dispose!,
    force,
    ready: attachment.ready?.bind(attachment),
    shed: attachment.shed?.bind(attachment),
    quiesce: attachment.quiesce?.bind(attachment),
    pending: attachment.pending?.bind(attachment),
  }
}
