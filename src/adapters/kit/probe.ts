import type { Attachment } from '../../lifecycle/adapter.js'
import { abandon, succeedsWithin, until } from './waiting.js'

/** How long a health check may delay the close. */
const PROBE_MS = 250

/** Follows the health check that is under way, which is not the application's work. */
export class Probe {
  #answer: Promise<unknown> | undefined

  /** 1 while a check is unanswered, else 0. */
  get size(): number {
    return this.#answer ? 1 : 0
  }

  follow(answer: unknown): Promise<unknown> {
    return (this.#answer = Promise.resolve(answer).finally(() => (this.#answer = undefined)))
  }

  /** Gives the server a moment to answer. */
  waitBriefly(): Promise<unknown> {
    return succeedsWithin(PROBE_MS, this.#answer)
  }
}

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
  const probe = new Probe()
  return {
    ...hooks,
    busy: () => running() > probe.size,
    check: (context) => probe.follow(hooks.check(context)),
    async dispose(context) {
      if (probe.size > 0) {
        await probe.waitBriefly()
        await until(() => probe.size === 0 || held() <= 1, context.signal)
      }
      return probe.size > 0 ? abandon(hooks.force(context)) : hooks.dispose(context)
    },
  }
}
