import type { ChildProcess } from 'node:child_process'
import {
  isRunning,
  listProcesses,
  type Process,
  readProcess,
  trySignal,
} from '../../process-table.js'

/** The processes that a child has started, and theirs. Only Linux shows them, in /proc. */
export class Descendants {
  readonly #child: ChildProcess
  #found: Process[] = []

  constructor(child: ChildProcess) {
    this.#child = child
  }

  get running(): number {
    return this.#alive().length
  }

  /** Call it before the child ends: after that, they have another parent. */
  find(): void {
    const { pid } = this.#child
    const all = listProcesses()
    const family = new Set(this.#alive().map((entry) => entry.pid))
    if (pid && isRunning(this.#child)) family.add(pid)
    // The loop also visits what it adds.
    for (const parent of family)
      for (const entry of all) if (entry.parent === parent) family.add(entry.pid)
    this.#found = all.filter((entry) => entry.pid !== pid && family.has(entry.pid))
  }

  kill(signal: NodeJS.Signals): void {
    for (const { pid } of this.#alive()) trySignal(pid, signal)
  }

  #alive(): Process[] {
    return this.#found.filter(({ pid, id }) => readProcess(pid)?.id === id)
  }
}
