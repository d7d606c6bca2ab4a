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
