import { duration, plain } from '../report/words.js'
import { RehearsalError } from './error.js'
import type { CheckCounts, Settings } from './options.js'
import { Program } from './program.js'
import type { Run } from './result.js'
import { within } from './waiting.js'

/** A shell's exit codes for a command that it cannot run, or cannot find. */
const NOT_RUN = [126, 127]

export async function runCheck(settings: Settings, counts: CheckCounts): Promise<Run['check']> {
  const { check } = settings
  if (check === undefined) return undefined
  if (typeof check === 'string') return runCommand(check, settings, counts)
  try {
    return { ok: (await check(counts)) !== false, output: [] }
  } catch (error) {
    return { ok: false, output: String(error).split('\n').map(plain) }
  }
}

async function runCommand(
  command: string,
  { cwd, env, startMs, abortSignal }: Settings,
  { run, served, servedTotal }: CheckCounts,
): Promise<Run['check']> {
  const counts = {
    WINDDOWN_RUN: `${run}`,
    WINDDOWN_SERVED: `${served}`,
    WINDDOWN_SERVED_TOTAL: `${servedTotal}`,
  }
  const shell = await Program.launch(['/bin/sh', '-c', command], {
    cwd,
    env: { ...env, ...counts },
  })
  const exit = await within(startMs, shell.exited, abortSignal).finally(() => shell.kill())
  const { output } = shell
  if (!exit) throw new RehearsalError(`The check did not end in ${duration(startMs)}.`, output)
  if (NOT_RUN.includes(exit.code!)) throw new RehearsalError('The check could not be run.', output)
  return { ok: exit.code === 0, output }
}
