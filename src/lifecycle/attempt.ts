import { show } from '../text.js'
import type { StartContext } from './adapter.js'
import { abort, withSignal } from './context.js'
import type { Member } from './member.js'
import type { HookTrace } from './tracing.js'
import type { Task } from './work.js'

export interface Attempter {
  readonly label: string
  /** A request's own components have no part in the start-up. */
  readonly inScope: boolean
  /** Whether `member` is this very instance, or something that it depends on. */
  reaches(member: Member): boolean
}

/** One running call of `create`, `start` or `ready`. */
export class Attempt implements Task {
  readonly context: StartContext
  #interrupted = false

  constructor(
    private readonly owner: Attempter,
    private readonly hook: HookTrace['hook'],
    { stopping, track }: Omit<StartContext, 'signal'>,
  ) {
    this.context = withSignal({ stopping, track })
  }

  describe(): string {
    return `${this.hook} of ${show(this.owner.label)}`
  }

  holdsSource(source: Member): boolean {
    return this.#interrupted || this.owner.reaches(source)
  }

  interrupt(): void {
    if (this.owner.inScope) return
    this.#interrupted = true
    abort(this.context)
  }
}
