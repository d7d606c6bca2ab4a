import type { AttachContext } from '../../lifecycle/adapter.js'
import { attachKind, type Kind } from '../kit/kind.js'

/** A kind whose private members depend on how the instance was set up. */
export function needing<T>(
  kind: Omit<Kind<T>, 'needs'> & { needs(instance: T): string[]; close(instance: T): unknown },
): Kind<T> {
  return {
    ...kind,
    needs: [],
    attach: (instance, context) =>
      attachKind({ ...kind, needs: kind.needs(instance) }, instance, context, {}, (one) =>
        kind.close(one),
      ),
  }
}

export function warnUnknown(context: AttachContext, label: string, missing: string[]): void {
  context.warn(`is ${label} that winddown does not know (it has no ${missing.join(', ')})`)
}
