import { checkFields } from '../fields.js'
import { runCheck } from './check.js'
import { diagnose } from './diagnose.js'
import { RehearsalError } from './error.js'
import { RULES, targetOf, withDefaults, type RehearseOptions } from './options.js'
import type { Rehearsal, Run } from './result.js'
import { runOnce } from './run.js'
import { countSuccesses } from './tally.js'

/**
 * Starts a service, signals it under load, and counts what its shutdown loses, several times over.
 * A bad shutdown resolves with `ok: false`. It rejects only if it could not rehearse.
 */
export async function rehearse(options: RehearseOptions): Promise<Rehearsal> {
  checkFields(options, RULES, () => 'rehearse()')
  if (!options.command) throw new RehearsalError('rehearse() needs a command to start the service.')
  targetOf(options)
  if (process.platform === 'win32') {
    throw new RehearsalError('Windows has no signals to send. Rehearse in WSL or in a container.')
  }

  const settings = withDefaults(options)
  const runs: Run[] = []
  let servedTotal = 0
  while (runs.length < settings.runs) {
    const shutdown = await runOnce(settings)
    const served = countSuccesses(shutdown)
    servedTotal += served
    const check = await runCheck(settings, { run: runs.length + 1, served, servedTotal })
    settings.abortSignal?.throwIfAborted()
    const { lost, exitCode, killed, portLeftOpen } = shutdown
    const ok = lost === 0 && exitCode === 0 && !killed && !portLeftOpen && check?.ok !== false
    const run = { ok, ...shutdown, check }
    runs.push(run)
    settings.onRun?.(run)
  }
  return { ok: runs.every(({ ok }) => ok), runs, causes: diagnose(runs) }
}
