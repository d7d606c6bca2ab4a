import { constants } from 'node:os'
import { plain } from '../report/words.js'
import { show } from '../text.js'
import type { Cause, Run } from './result.js'

/** Programs that start a server and may not pass a signal on. npm names itself `npm start`. */
const LAUNCHER = /^((ba|da|a|z)?sh|npm|npx|yarn|pnpm|make|.*\.sh)( |$)/
/** Something that happened this close to the exit is taken to have lasted until then. */
const NEAR_EXIT_MS = 500

/** The likely causes of the runs that failed, the most frequent first. */
export function diagnose(runs: readonly Run[]): Cause[] {
  const found = new Map<Cause['code'], { cause: Cause; runs: number }>()
  for (const cause of runs.flatMap(causesOf)) {
    const entry = found.get(cause.code) ?? { cause, runs: 0 }
    found.set(cause.code, { ...entry, runs: entry.runs + 1 })
  }
  return [...found.values()].sort((a, b) => b.runs - a.runs).map(({ cause }) => cause)
}

function causesOf(run: Run): Cause[] {
  // Each of these explains whatever else went wrong.
  const root = notPassedOn(run) ?? noHandler(run)
  if (root) return [root]
  const ending = run.killed ? [killed(run)] : [dropped(run), badExit(run)]
  const causes = [closedEarly(run), turnedAway(run), ...ending, failedCheck(run)]
  return causes.filter((cause) => cause !== undefined)
}

function notPassedOn(run: Run): Cause | undefined {
  const { signal, launcher = '' } = run
  const isLauncher = LAUNCHER.test(launcher)
  const name = isLauncher ? `"${plain(launcher)}"` : 'the command'
  const cause = (problem: string): Cause => ({
    code: 'signal-not-passed-on',
    problem,
    fix: 'Start the server itself, as in "node main.js", with no npm or shell in between. In a script, put "exec" before it.',
  })
  const missed = `${signal} went to ${name}, and never reached the server`
  if (run.portLeftOpen && !run.killed) return cause(`${missed}, which went on serving without it.`)
  if (isLauncher && run.portLeftOpen) return cause(`${missed}.`)
  if (isLauncher && diedOfSignal(run) && run.leftBehind.length > 0) {
    return cause(`${signal} ended ${name}, so the exit was not that of the server under it.`)
  }
  return undefined
}

function noHandler(run: Run): Cause | undefined {
  const { signal, lost, repliesAfterSignal, exitMs } = run
  const atOnce = repliesAfterSignal === 0 && exitMs < NEAR_EXIT_MS
  if (!diedOfSignal(run) || !atOnce || lost === 0) return undefined
  return {
    code: 'no-handler',
    problem: `${signal} ended the process at once: it has no handler, or one that does not wait.`,
    fix: `Handle ${signal}: stop listening, finish the open requests, then exit 0. In Node, registerGracefulShutdown() does that.`,
  }
}

function killed(run: Run): Cause {
  const cause = (state: string, fix: string): Cause => ({
    code: 'killed',
    problem: `It was killed at the end of the grace, ${state}.`,
    fix,
  })
  if (run.portLeftOpen) {
    return cause(
      'with its port still open',
      `Have the ${run.signal} handler close the server. If it waits first on purpose, the grace must be longer than that wait.`,
    )
  }
  if (lastedToExit(run, 'served')) {
    return cause(
      'still serving its keep-alive connections',
      'Closing the port does not end busy connections. After the signal, send "Connection: close" with each reply.',
    )
  }
  return cause(
    run.losses.unanswered ? 'with requests still open' : 'although no request was open',
    'Give each step of the shutdown a time limit, and exit when the last one ends. A timer, a pool or a socket can keep a process alive.',
  )
}

function dropped(run: Run): Cause | undefined {
  const { reset, unanswered, 'cut short': cut, 'not HTTP': garbled } = run.losses
  const begun = unanswered ?? cut ?? garbled
  if (begun && lastedToExit(run, 'lost')) {
    return {
      code: 'exit-before-drain',
      problem: 'It exited, or ended its connections, before its open requests were answered.',
      fix: 'Wait until the server has closed before you exit. In Node, server.close() returns at once: wait for its callback.',
    }
  }
  if (begun) {
    return {
      code: 'connections-reset',
      problem: 'It ended connections whose requests it had not answered yet.',
      fix: 'Let a busy connection finish its reply. Destroy connections only at a deadline.',
    }
  }
  if (!reset) return undefined
  return {
    code: 'connections-reset',
    problem:
      'Requests that had arrived but were not read yet were reset: in the accept queue, or on a keep-alive connection that looked idle.',
    fix: 'Accept the waiting connections before the port closes, and end a keep-alive connection with "Connection: close". winddown\'s HTTP adapters do both.',
  }
}

function closedEarly({ losses, errorReply }: Run): Cause | undefined {
  const how = Object.keys(losses).find((key) => key.startsWith('HTTP') && key !== 'HTTP 503')
  if (!how) return undefined
  return {
    code: 'closed-under-requests',
    problem: `Requests failed with ${how}, most likely as a database or another client was closed under them.${errorReply ? ` A reply said ${plain(show(errorReply))}.` : ''}`,
    fix: 'Close in order: first the server, and only when its requests have ended, what they use.',
  }
}

function turnedAway({ losses }: Run): Cause | undefined {
  if (!losses['HTTP 503']) return undefined
  return {
    code: 'turned-away',
    problem:
      'It answered 503 to requests that it had accepted, and most clients do not retry that.',
    fix: 'Serve them, with "Connection: close". In Fastify, set return503OnClosing to false. If the URL is a readiness probe, load a real route instead.',
  }
}

function badExit(run: Run): Cause | undefined {
  const { exitCode, exitSignal, signal } = run
  if (exitCode === 0) return undefined
  const ending = exitSignal ? `It died of ${exitSignal}` : `It exited with code ${exitCode}`
  return {
    code: 'exit-code',
    problem: `${ending}, where a clean shutdown exits 0.`,
    fix: diedOfSignal(run)
      ? `Handle ${signal}, and exit 0 when all has closed instead of raising the signal again.`
      : 'Look in its last lines for the step that failed.',
  }
}

function failedCheck({ check }: Run): Cause | undefined {
  if (check?.ok !== false) return undefined
  return {
    code: 'check-failed',
    problem: 'The check failed, so work that was acknowledged may not have been stored.',
    fix: 'Before the database closes, wait for work that goes on after a reply, and flush buffers.',
  }
}

/** Shells and the JVM report a signal as 128 plus its number. */
function diedOfSignal({ signal, exitSignal, exitCode }: Run): boolean {
  return exitSignal === signal || exitCode === 128 + constants.signals[signal]
}

function lastedToExit({ lastMs, exitMs }: Run, kind: keyof Run['lastMs']): boolean {
  return (lastMs[kind] ?? -Infinity) >= exitMs - Math.min(NEAR_EXIT_MS, Math.max(exitMs / 2, 100))
}
