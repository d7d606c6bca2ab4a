import { WinddownError } from '../../errors.js'
import type { AttachContext } from '../../lifecycle/adapter.js'
import { show } from '../../text.js'

/** The error for an object that is a near miss for its adapter: "is an Express app. Pass …". */
export function wrongKind(context: AttachContext | undefined, advice: string): WinddownError {
  const subject = context ? `Component ${show(context.name)}` : 'The instance'
  return new WinddownError('MISSING_METHOD', `${subject} ${advice}`)
}
