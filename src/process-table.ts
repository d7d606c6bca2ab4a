import type { ChildProcess } from 'node:child_process'

/** A living process, as Linux shows it in /proc. */
export interface Process {
  readonly pid: number
  readonly name: string
  readonly parent: number
  readonly session: number
  /** The pid and the start time, as a pid alone can be used again. */
  readonly id: string
}

const fs = () => process.getBuiltinModule('node:fs')

/** Empty on any system but Linux. */
export function listProcesses(): Process[] {
  if (process.platform !== 'linux') return []
  return fs()
    .readdirSync('/proc')
    .filter((entry) => /^\d+$/.test(entry))
    .flatMap((entry) => readProcess(Number(entry)) ?? [])
}

/** Nothing for a process that has ended, even if no parent has collected it. See proc_pid_stat(5). */
export function readProcess(pid: number): Process | undefined {
  let stat: string
  try {
    stat = fs().readFileSync(`/proc/${pid}/stat`, 'utf8')
  } catch {
    return undefined
  }
  // The name may hold spaces and brackets.
  const nameEnd = stat.lastIndexOf(')')
  const name = stat.slice(stat.indexOf('(') + 1, nameEnd)
  const fields = stat.slice(nameEnd + 2).split(' ')
  const [state, parent, , session] = fields
  const [threads, startTime] = [fields[17], fields[19]]
  // A dead process keeps its files and ports until its last thread has ended.
  if (state === 'Z' && Number(threads) <= 1) return undefined
  return { pid, name, parent: Number(parent), session: Number(session), id: `${pid} ${startTime}` }
}

/** A child that a signal has ended has no exit code. */
export function isRunning(child: Partial<Pick<ChildProcess, 'exitCode' | 'signalCode'>>): boolean {
  return child.exitCode === null && child.signalCode === null
}

export function trySignal(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal)
  } catch {
    // It has just ended, or it runs as another user. The wait for its end shows which.
  }
}
