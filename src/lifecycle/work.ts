import type { Stage } from '../graph/stages.js'
import { count, tally, times } from '../text.js'

/** What waits for work: a member of a teardown. */
export interface Waiter {
  readonly stage: Stage | undefined
  /** Whether the container's teardown takes it for a server or worker. */
  isSource: boolean
}

/** Work under way. Up to the reserve, a teardown closes nothing but sources while there is any. */
export interface Task {
  /** How the log and the report speak of it. */
  describe(): string
  /** Whether this server or worker has to wait for it too. */
  holdsSource?(source: Waiter): boolean
  /** Start-up was cut short. */
  interrupt?(): void
}

export const TRACKED = 'tracked promise'

export class Work {
  readonly tasks = new Set<Task>()
  #watcher: { member: Waiter | undefined; resolve(): void } | undefined

  add(task: Task): void {
    this.tasks.add(task)
  }

  delete(task: Task): void {
    this.tasks.delete(task)
    if (this.#watcher && !this.holds(this.#watcher.member)) this.#watcher.resolve()
  }

  /** Counts `task` as under way until `promise` settles. */
  addUntil(task: Task, promise: PromiseLike<unknown>): void {
    const end = (): void => this.delete(task)
    this.add(task)
    promise.then(end, end)
  }

  /** Whether `member` has to wait; without one, whether the end of the teardown has to. */
  holds(member?: Waiter): boolean {
    if (!member?.isSource) return this.tasks.size > 0
    for (const task of this.tasks) if (task.holdsSource?.(member)) return true
    return false
  }

  /** Calls back once `holds(member)` is false. Only its one teardown waits here. */
  whenReleased(member: Waiter | undefined, resolve: () => void): void {
    this.#watcher = { member, resolve }
  }

  describe(): string[] {
    return tally(Array.from(this.tasks, (task) => task.describe())).map(([text, n]) =>
      text === TRACKED ? count(n, TRACKED) : times(text, n),
    )
  }
}
