import { WinddownError } from '../errors.js'
import type { ShutdownReport } from '../lifecycle/report.js'
import { count, show } from '../text.js'
import { duration, errorText, plain } from './words.js'

const COLUMNS = 80
const WIDEST_NAME = 26
const MOST_ROWS = 50
const MOST_ERRORS = 20
/** A step that took less of the total than this did not set it. */
const NEGLIGIBLE = 0.01

interface Row {
  /** Absent for a wait between levels. */
  readonly level?: number
  readonly name: string
  readonly status: string
  readonly durationMs: number
  readonly failed: boolean
  readonly error?: unknown
}

interface Bar extends Row {
  readonly startMs: number
  readonly setsTotal: boolean
}

/** A report as a waterfall for an 80-column terminal, followed by its errors. */
export function formatReport(report: ShutdownReport): string {
  if (!Array.isArray(report?.components)) {
    const problem = `formatReport() takes a stopped container's report, got ${show(report)}.`
    throw new WinddownError('INVALID_FIELD', problem)
  }
  const failures = stepsOf(report).flatMap((step) => step.filter((row) => row.failed))
  const errors = failures
    .slice(0, MOST_ERRORS)
    .map(({ name, status, error }) => `${plain(name)} (${status}):\n${errorText(error)}`)
  if ('error' in report) errors.unshift(`The cause:\n${errorText(report.error)}`)
  if (failures.length > MOST_ERRORS) errors.push(count(failures.length - MOST_ERRORS, 'more error'))
  return [`${headline(report)}\n${waterfall(report)}`.trimEnd(), ...errors].join('\n\n')
}

/** The verdict. It says "clean" only if nothing failed and nothing was seen to be cut. */
export function headline({ ok, cut, reason, components, durationMs }: ShutdownReport): string {
  const verdict = ok ? (cut ? 'work may be lost' : 'clean') : 'not clean'
  const outcome = `${verdict}, ${count(components.length, 'component')} in ${duration(durationMs)}`
  return `Shutdown (${plain(reason)}): ${outcome}${cut ? `. Cut: ${plain(cut.join('; '))}` : ''}`
}

export function waterfall(report: ShutdownReport): string {
  const all = layOut(report)
  if (all.length === 0) return ''
  const bars = mostTelling(all)
  const widest = Math.max('component'.length, ...bars.map(({ name }) => widthOf(plain(name))))
  const nameWidth = Math.min(widest, WIDEST_NAME)
  const cells = (level: string, name: string, status: string, time: string): string =>
    `${level.padStart(5)}  ${fit(name, nameWidth)}  ${status.padEnd(9)} ${time.padStart(7)}`
  const heading = cells('level', 'component', 'status', 'time')
  const barWidth = COLUMNS - heading.length - ' * '.length

  const lines = bars.map((bar) => {
    const text = cells(`${bar.level ?? ''}`, plain(bar.name), bar.status, duration(bar.durationMs))
    return `${text} ${bar.setsTotal ? '*' : ' '} ${draw(bar, report.durationMs, barWidth)}`
  })
  if (all.length > bars.length) lines.push(`${count(all.length - bars.length, 'row')} left out`)
  if (bars.some((bar) => bar.setsTotal)) lines.push('* set the total')
  return [heading, ...lines].join('\n')
}

/** The waits and the levels, in the order in which they followed one another. */
function stepsOf({ components, waits = [] }: ShutdownReport): Row[][] {
  const levels: Row[][] = []
  for (const component of components) {
    ;(levels[component.level] ??= []).push({
      ...component,
      failed: component.status !== 'disposed',
    })
  }
  const pauses = waits.map(({ for: name, beforeLevel, durationMs, error }) => ({
    at: beforeLevel - 0.5,
    rows: [{ name, status: error ? 'gave up' : 'waited', durationMs, failed: !!error, error }],
  }))
  return [...Object.values(levels).map((rows) => ({ at: rows[0]!.level!, rows })), ...pauses]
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

/** Of too many rows: those that set the total, then the failures, then the slowest. */
function mostTelling(bars: Bar[]): Bar[] {
  const weight = (bar: Bar): number => 2 * Number(bar.setsTotal) + Number(bar.failed)
  const ranked = bars.toSorted((a, b) => weight(b) - weight(a) || b.durationMs - a.durationMs)
  const kept = new Set(ranked.slice(0, MOST_ROWS))
  return bars.filter((bar) => kept.has(bar))
}

function draw({ startMs, durationMs, setsTotal }: Bar, totalMs: number, width: number): string {
  const column = (ms: number): number => Math.min(Math.round((ms / (totalMs || 1)) * width), width)
  const from = Math.min(column(startMs), width - 1)
  const length = column(startMs + durationMs) - column(startMs)
  return ' '.repeat(from) + ((setsTotal ? '█' : '░').repeat(length) || '|')
}

/** Pads `text` to `width` columns, or cuts its end off. */
function fit(text: string, width: number): string {
  let kept = text
  if (widthOf(text) > width) {
    const chars = Array.from(text).slice(0, width)
    while (widthOf(chars.join('')) >= width) chars.pop()
    kept = `${chars.join('')}…`
  }
  return kept + ' '.repeat(width - widthOf(kept))
}

const WIDE = /[\p{sc=Han}\p{sc=Hangul}\p{Emoji_Presentation}\u3000-\u30ff\uff01-\uff60]/gu

function widthOf(text: string): number {
  return Array.from(text.replace(/[\p{Mn}\p{Cf}]/gu, '').replace(WIDE, '..')).length
}
