import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'

interface Process {
  readonly pid: number
  readonly name: string
  readonly parent: number
  readonly session: number
  /** The pid and the start time, as a pid alone can be used again. */
  readonly id: string
}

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
      for (const target of this.#targets()) signal(target, 'SIGKILL')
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

function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name)
  } catch {
    // It has ended already.
  }
}

function listProcesses(): Process[] {
  if (process.platform !== 'linux') return []
  return readdirSync('/proc')
    .filter((entry) => /^\d+$/.test(entry))
    .flatMap(readProcess)
}

/** See proc_pid_stat(5). The name may hold spaces and brackets. */
function readProcess(pid: string): Process[] {
  let stat: string
  try {
    stat = readFileSync(`/proc/${pid}/stat`, 'utf8')
  } catch {
    return []
  }
  const nameEnd = stat.lastIndexOf(')')
  const fields = stat.slice(nameEnd + 2).split(' ')
  const [state, parent, , session] = fields
  const [threads, startTime] = [fields[17], fields[19]]
  // A dead process keeps its files and ports until its last thread has ended.
  if (state === 'Z' && threads === '1') return []
  const name = stat.slice(stat.indexOf('(') + 1, nameEnd)
  const id = `${pid} ${startTime}`
  return [{ pid: Number(pid), name, parent: Number(parent), session: Number(session), id }]
}
