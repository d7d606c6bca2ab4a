import { WinddownError } from '../errors.js'
import type { ShutdownReport, StartEntry, StartReport } from '../lifecycle/report.js'
import { count, show } from '../text.js'
import { type Bar, barChart } from './bars.js'
import { duration, errorText, plain } from './words.js'

const MOST_ERRORS = 20
/** A step that took less of the total than this did not set it. */
const NEGLIGIBLE = 0.01

type Row = Omit<Bar, 'startMs' | 'setsTotal'>

/** A report as a waterfall for an 80-column terminal, followed by its errors. */
export function formatReport(report: ShutdownReport | StartReport): string {
  if (!Array.isArray(report?.components)) {
    const problem = `formatReport() takes a stopped container's report, or a startReport, got ${show(report)}.`
    throw new WinddownError('INVALID_FIELD', problem)
  }
  const isStart = isStartReport(report)
  const bars = isStart ? layOutStart(report) : layOut(report)
  const failures = bars.filter(({ failed }) => failed)
  const errors = failures
    .slice(0, MOST_ERRORS)
    .map(({ name, status, error }) => `${plain(name)} (${status}):\n${errorText(error)}`)
  if ('error' in report) errors.unshift(`The cause:\n${errorText(report.error)}`)
  if (failures.length > MOST_ERRORS) errors.push(count(failures.length - MOST_ERRORS, 'more error'))
  const chart = barChart(bars, report.durationMs, isStart ? 'tries' : 'level')
  const title = isStart ? startHeadline(report) : headline(report)
  return [`${title}\n${chart}`.trimEnd(), ...errors].join('\n\n')
}

/** The verdict. It says "clean" only if nothing failed and nothing was seen to be cut. */
export function headline({ ok, cut, reason, components, durationMs }: ShutdownReport): string {
  const verdict = ok ? (cut ? 'work may be lost' : 'clean') : 'not clean'
  const outcome = `${verdict}, ${count(components.length, 'component')} in ${duration(durationMs)}`
  return `Shutdown (${plain(reason)}): ${outcome}${cut ? `. Cut: ${plain(cut.join('; '))}` : ''}`
}

function startHeadline({ ok, components, durationMs }: StartReport): string {
  return `Start-up: ${ok ? 'done' : 'not done'}, ${count(components.length, 'component')} in ${duration(durationMs)}`
}

export function waterfall(report: ShutdownReport): string {
  return barChart(layOut(report), report.durationMs, 'level')
}

function isStartReport(report: ShutdownReport | StartReport): report is StartReport {
  return !('reason' in report)
}

/** The total is set by the component that ended last, by the last to end before it began, and so on. */
function layOutStart({ components, durationMs }: StartReport): Bar[] {
  const endOf = (entry: StartEntry): number => entry.startMs + entry.durationMs
  const critical = new Set<StartEntry>()
  let beforeMs = Infinity
  for (const entry of components.toSorted((a, b) => endOf(b) - endOf(a))) {
    if (endOf(entry) > beforeMs || entry.durationMs <= durationMs * NEGLIGIBLE) continue
    critical.add(entry)
    beforeMs = entry.startMs
  }
  return components.map((entry) => ({
    ...entry,
    number: entry.attempts,
    failed: 'error' in entry,
    setsTotal: critical.has(entry),
  }))
}

/** The waits and the levels, in the order in which they followed one another. */
function stepsOf({ components, waits = [] }: ShutdownReport): Row[][] {
  const levels: Row[][] = []
  for (const component of components) {
    ;(levels[component.level] ??= []).push({
      ...component,
      number: component.level,
      failed: component.status !== 'disposed',
    })
  }
  const pauses = waits.map(({ for: name, beforeLevel, durationMs, error }) => ({
    at: beforeLevel - 0.5,
    rows: [{ name, status: error ? 'gave up' : 'waited', durationMs, failed: !!error, error }],
  }))
  return [...Object.values(levels).map((rows) => ({ at: rows[0]!.number!, rows })), ...pauses]
    .sort((a, b) => a.at - b.at)
    .map(({ rows }) => rows)
}

/** A step lasts as long as its slowest row. */
function layOut(report: ShutdownReport): Bar[] {
  let endMs = 0
  return stepsOf(report).flatMap((rows) => {
    const slowest = rows.reduce((a, b) => (b.durationMs > a.durationMs ? b : a))
    const matters = slowest.durationMs > report.durationMs * NEGLIGIBLE
    const startMs = endMs
    endMs += slowest.durationMs
    return rows.map((row) => ({ ...row, startMs, setsTotal: matters && row === slowest }))
  })
}
