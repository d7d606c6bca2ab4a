import type { ChildProcess } from 'node:child_process'

interface Entry {
  readonly pid: number
  readonly parent: number
  /** Tells it from a later process with the same id. */
  readonly startedAt: string
}

const fs = () => process.getBuiltinModule('node:fs')

/** The processes that a child has started, and theirs. Only Linux shows them, in /proc. */
export class Descendants {
  readonly #child: ChildProcess
  #found: Entry[] = []

  constructor(child: ChildProcess) {
    this.#child = child
  }

  get running(): number {
    return this.#alive().length
  }

  /** Call it before the child ends: after that, they have another parent. */
  find(): void {
    if (process.platform !== 'linux') return
    const { pid, exitCode, signalCode } = this.#child
    const ids = fs()
      .readdirSync('/proc')
      .filter((name) => /^\d+$/.test(name))
    const all = ids.flatMap((id) => read(Number(id)) ?? [])
    const family = new Set(this.#alive().map((entry) => entry.pid))
    if (pid && exitCode === null && signalCode === null) family.add(pid)
    // The loop also visits what it adds.
    for (const parent of family)
      for (const entry of all) if (entry.parent === parent) family.add(entry.pid)
    this.#found = all.filter((entry) => entry.pid !== pid && family.has(entry.pid))
  }

  kill(signal: NodeJS.Signals): void {
    for (const { pid } of this.#alive()) {
      try {
        process.kill(pid, signal)
      } catch {
        // It has just ended, or it runs as another user. The wait for it shows which.
      }
    }
  }

  #alive(): Entry[] {
    return this.#found.filter(({ pid, startedAt }) => read(pid)?.startedAt === startedAt)
  }
}

/** Nothing for a process that has ended, even if no parent has collected it. See proc(5). */
function read(pid: number): Entry | undefined {
  try {
    const stat = fs().readFileSync(`/proc/${pid}/stat`, 'latin1')
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ')
    return fields[0] === 'Z'
      ? undefined
      : { pid, parent: Number(fields[1]), startedAt: fields[19]! }
  } catch {
    return undefined
  }
}
