import { count } from '../text.js'
import { duration, plain, unicode } from './words.js'

const COLUMNS = 80
const WIDEST_NAME = 26
const MOST_ROWS = 50

export interface Bar {
  /** Its level, or how many tries it took. A wait between levels has none. */
  readonly number?: number
  readonly name: string
  readonly status: string
  readonly startMs: number
  readonly durationMs: number
  readonly setsTotal: boolean
  readonly failed: boolean
  readonly error?: unknown
}

/** Bars as a table for an 80-column terminal. `column` heads their numbers. */
export function barChart(all: Bar[], totalMs: number, column: string): string {
  if (all.length === 0) return ''
  const bars = mostTelling(all)
  const widest = Math.max('component'.length, ...bars.map(({ name }) => widthOf(plain(name))))
  const nameWidth = Math.min(widest, WIDEST_NAME)
  const cells = (number: string, name: string, status: string, time: string): string =>
    `${number.padStart(5)}  ${fit(name, nameWidth)}  ${status.padEnd(9)} ${time.padStart(7)}`
  const heading = cells(column, 'component', 'status', 'time')
  const barWidth = COLUMNS - heading.length - ' * '.length

  const lines = bars.map((bar) => {
    const text = cells(`${bar.number ?? ''}`, plain(bar.name), bar.status, duration(bar.durationMs))
    return `${text} ${bar.setsTotal ? '*' : ' '} ${draw(bar, totalMs, barWidth)}`
  })
  if (all.length > bars.length) lines.push(`${count(all.length - bars.length, 'row')} left out`)
  if (bars.some((bar) => bar.setsTotal)) lines.push('* set the total')
  return [heading, ...lines].join('\n')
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

const INVISIBLE = unicode(String.raw`[\p{Mn}\p{Cf}]`)
const WIDE = unicode(
  String.raw`[\p{sc=Han}\p{sc=Hangul}\p{Emoji_Presentation}\u3000-\u30ff\uff01-\uff60]`,
)

function widthOf(text: string): number {
  return Array.from(text.replace(INVISIBLE(), '').replace(WIDE(), '..')).length
}
