import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { listProcesses, type Process, trySignal } from '../process-table.js'

const LOOK_EVERY_MS = 500

/** Kills the last list that it read when its input ends, as it does however this process dies. */
const GUARD = 'while read -r line; do list=$line; done; [ -z "$list" ] || kill -s KILL -- $list'

/**
 * A process that leads its own session, and all that it starts. On Linux that includes those that
 * have left its process group, provided that one look found them under a known parent.
 */
export class Family {
  readonly #leader: number
  readonly #guard = spawn('/bin/sh', ['-c', GUARD], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  })
  readonly #guardEnded = once(this.#guard, 'close').catch(() => {})
  readonly #timer = setInterval(() => this.look(), LOOK_EVERY_MS)
  #members: Process[] = []

  constructor(leader: number) {
    this.#leader = leader
    this.#guard.stdin.on('error', () => {})
    this.look()
  }

  /** The living members. */
  look(): readonly Process[] {
    const known = new Set(this.#members.map(({ id }) => id))
    const all = listProcesses()
    const found = new Set(
      all.filter(({ id, session }) => session === this.#leader || known.has(id)),
    )
    for (const { pid } of found) {
      for (const other of all) if (other.parent === pid || other.session === pid) found.add(other)
    }
    this.#members = [...found]
    this.#guard.stdin.write(`${this.#targets().join(' ')}\n`)
    return this.#members
  }

  /** Resolves when every member is gone. */
  async kill(): Promise<void> {
    clearInterval(this.#timer)
    this.look()
    // A member that belongs to another user cannot be killed, so the tries are limited.
    for (let tries = 0; tries < 500; tries++) {
      for (const target of this.#targets()) trySignal(target, 'SIGKILL')
      if (this.#members.length === 0) break
      await sleep(10)
      if (this.look().length === 0) break
    }
    this.#guard.stdin.end('\n')
    await this.#guardEnded
  }

  /** A negative number stands for a process group. */
  #targets(): number[] {
    return [-this.#leader, ...this.#members.map(({ pid }) => pid)]
  }
}
