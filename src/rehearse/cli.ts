#!/usr/bin/env node
import { constants } from 'node:os'
import { duration, plain } from '../report/words.js'
import { count } from '../text.js'
import { RehearsalError } from './error.js'
import { HELP, readFlags } from './flags.js'
import { formatFindings, formatRow, HEADING, quote, wrap } from './format.js'
import { targetOf, withDefaults, type RehearseOptions } from './options.js'
import { rehearse } from './rehearse.js'

async function main(args: string[]): Promise<number> {
  const dashes = args.includes('--') ? args.indexOf('--') : args.length
  const flags = args.slice(0, dashes)
  const json = flags.includes('--json')
  const abortSignal = abortOnSignals()
  try {
    const options = readFlags(flags, args.slice(dashes + 1))
    if (!options) {
      console.log(HELP)
      return 0
    }
    const progress = json ? {} : showProgress(options)
    const rehearsal = await rehearse({ ...options, ...progress, abortSignal })
    console.log(json ? JSON.stringify(rehearsal) : `\n${formatFindings(rehearsal)}`)
    return rehearsal.ok ? 0 : 1
  } catch (error) {
    if (abortSignal.aborted) return 128 + constants.signals[abortSignal.reason as NodeJS.Signals]
    const { message, output } =
      error instanceof RehearsalError ? error : new RehearsalError(String(error))
    if (json) console.log(JSON.stringify({ ok: false, runs: [], error: message, output }))
    console.error(wrap('', `Could not rehearse. ${plain(message)}`))
    if (output.length > 0) console.error(quote('Its last lines:', output))
    return 2
  }
}

function abortOnSignals(): AbortSignal {
  const controller = new AbortController()
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => controller.abort(name))
  return controller.signal
}

/** Says what is about to happen, and returns the callbacks that print each run's row. */
function showProgress(options: RehearseOptions): Pick<RehearseOptions, 'beforeSignal' | 'onRun'> {
  const { runs, connections, signal, graceMs } = withDefaults(options)
  const { method, url } = targetOf(options)
  const load = `${count(connections, 'client')} on ${method} ${url.origin}${url.pathname}`
  console.log(wrap('', `Rehearsing ${count(runs, 'shutdown')} with ${load}`))
  // A terminal shows this until the row takes its place, as a service that hangs takes long.
  const waiting = `     Sent ${signal}. It has ${duration(graceMs)} to exit.\r`
  const { stdout } = process
  let number = 0
  return {
    beforeSignal() {
      if (++number === 1) console.log(`\n${HEADING}`)
      if (stdout.isTTY) stdout.write(waiting)
    },
    onRun(run) {
      if (stdout.isTTY) stdout.clearLine(0)
      console.log(formatRow(run, number))
    },
  }
}

void main(process.argv.slice(2)).then((code) => (process.exitCode = code))
