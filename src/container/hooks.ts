import { WinddownError } from '../errors.js'
import type { Adapter, Attachment } from '../lifecycle/adapter.js'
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
  return typeof method === 'function' ? (method as () => unknown) : undefined
}

export function attach(
  name: string,
  adapter: Adapter<unknown>,
  instance: unknown,
  lifecycle: Lifecycle,
): Attachment {
  const attachment = adapter.attach(instance, lifecycle.attachContext(name))
  if (typeof (attachment as Attachment | undefined)?.dispose === 'function') return attachment
  throw new WinddownError(
    'INVALID_FIELD',
    `Component ${show(name)}: its adapter's attach() must return { dispose }, ` +
      `got ${show(attachment)}.`,
  )
}
