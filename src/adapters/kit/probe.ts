import type { Attachment } from '../../lifecycle/adapter.js'
import { abandon, succeedsWithin, until } from './waiting.js'

/** How long a health check may delay the close. */
const PROBE_MS = 250

/** Both counts include the probe, which the library takes for one more query. */
interface Counts {
  /** Queries in flight. */
  readonly running: () => number
  /** All that `dispose` waits for. Default: `running`. */
  readonly held?: () => number
}

/** Adds `busy`, and keeps a health check that a frozen server never answers from counting as work. */
export function sparingProbes(
  { running, held = running }: Counts,
  hooks: Attachment & Required<Pick<Attachment, 'check' | 'force'>>,
): Attachment {
  let probe: Promise<unknown> | undefined
  const probes = () => (probe ? 1 : 0)
  return {
    ...hooks,
    busy: () => running() > probes(),
    check: (context) =>
      (probe = Promise.resolve(hooks.check(context)).finally(() => (probe = undefined))),
    async dispose(context) {
      if (probes() > 0) {
        await succeedsWithin(PROBE_MS, probe)
        await until(() => probes() === 0 || held() <= 1, context.signal)
      }
      return probes() > 0 ? abandon(hooks.force(context)) : hooks.dispose(context)
    },
  }
}
