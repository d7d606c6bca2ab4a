import { duration, plain } from '../report/words.js'
import { count } from '../text.js'
import type { Rehearsal, Run, Timeline } from './result.js'
import { sum } from './tally.js'

const COLUMNS = 80
const SHOWN_LINES = 8
const BARS = '▁▂▃▄▅▆▇█'
const KINDS = ['served', 'refused', 'lost'] as const
const LABEL_WIDTH = 9

export const HEADING = cells('run', 'served', 'refused', 'lost', 'exit', 'after', '')

/** A rehearsal as the command prints it, for an 80-column terminal. */
export function formatRehearsal(rehearsal: Rehearsal): string {
  const rows = rehearsal.runs.map((run, index) => formatRow(run, index + 1))
  return [HEADING, ...rows, '', formatFindings(rehearsal)].join('\n')
}

export function formatRow(run: Run, number: number): string {
  const exit = run.killed ? 'killed' : `${run.exitSignal ?? run.exitCode}`
  const result = run.ok ? 'ok' : run.check?.ok === false ? 'FAILED check' : 'FAILED'
  return cells(
    `${number}`,
    ...KINDS.map((kind) => figure(run[kind])),
    exit,
    duration(run.exitMs),
    result,
  )
}

/** All that follows the rows. The verdict and the fix come last, where the eye is. */
export function formatFindings({ ok, runs, causes }: Rehearsal): string {
  const worst = runs.reduce((a, b) => (badness(b) > badness(a) ? b : a))
  const name = `run ${runs.indexOf(worst) + 1}`
  const failedCheck = runs.find(({ check }) => check?.ok === false)?.check
  const leftBehind = [...new Set(runs.flatMap((run) => run.leftBehind))].map(plain).join(', ')
  const sections = [
    drawTimeline(name, worst),
    ok ? '' : quote(`The service's last lines in ${name}:`, worst.output),
    quote('The check said:', failedCheck?.output ?? []),
    ok && leftBehind
      ? wrap('Note: ', `These outlived the service and were killed: ${leftBehind}.`)
      : '',
    wrap(ok ? 'Passed: ' : 'FAILED: ', verdict(runs)),
    ...causes.map(({ problem, fix }) => `${wrap('Cause:  ', problem)}\n${wrap('Fix:    ', fix)}`),
  ]
  return sections.filter((section) => section !== '').join('\n\n')
}

/** Marks each line, so that none can pass for one of ours. */
export function quote(title: string, lines: readonly string[]): string {
  const telling = lines.filter((line, n) => !/^\s+at /.test(line) && line !== lines[n - 1])
  if (telling.length === 0) return ''
  const rows = telling.slice(-SHOWN_LINES).flatMap((line) => split(line, COLUMNS - 4).slice(0, 3))
  return [title, ...rows.map((row) => `  | ${row}`)].join('\n')
}

/** Breaks `text` into lines between its words, indented to follow `label`. */
export function wrap(label: string, text: string): string {
  const width = COLUMNS - label.length
  const lines: string[] = []
  for (const word of text.split(' ').flatMap((long) => split(long, width))) {
    const last = lines.at(-1)
    if (last !== undefined && widthOf(`${last} ${word}`) <= width)
      lines.push(`${lines.pop()} ${word}`)
    else lines.push(word)
  }
  return label + lines.join(`\n${' '.repeat(label.length)}`)
}

function split(text: string, width: number): string[] {
  const rows = ['']
  for (const char of text) {
    rows.push(widthOf(rows.at(-1) + char) > width ? char : rows.pop() + char)
  }
  return rows
}

/** At most this many columns: from U+2E80 on, most characters take two. */
function widthOf(text: string): number {
  return text.replace(/[\u2e80-\u{10ffff}\p{Emoji_Presentation}]/gu, '..').length
}

function verdict(runs: readonly Run[]): string {
  const [served, , lost] = KINDS.map((kind) => sum(runs.map((run) => run[kind])))
  const failed = runs.filter(({ ok }) => !ok).length
  const shutdowns = count(runs.length, 'shutdown')
  if (failed === 0) return `${shutdowns}, ${figure(served!)} requests served, none lost.`
  const ways = [...new Set(runs.flatMap(({ losses }) => Object.keys(losses)))].map(
    (how) => `${figure(sum(runs.map(({ losses }) => losses[how] ?? 0)))} ${how}`,
  )
  const losses = lost ? `Requests lost: ${ways.join(', ')}.` : 'No request was lost.'
  return `${failed} of ${shutdowns}. ${losses}`
}

function drawTimeline(name: string, { timeline, signal }: Run): string {
  const { stepMs, signalStep, served } = timeline
  const before = `-${duration(signalStep * stepMs)}`.padEnd(signalStep)
  const after = `+${duration((served.length - signalStep) * stepMs)}`
  const axis = `${before}${signal.padEnd(served.length - signalStep + 1 - after.length)}${after}`
  const rows = KINDS.map((kind) => `${kind.padEnd(LABEL_WIDTH)}${drawBars(timeline, kind)}`)
  return [`${name.padEnd(LABEL_WIDTH)}${axis}`, ...rows].join('\n')
}

/** Each row has its own scale, so that one lost request shows beside thousands served. */
function drawBars(timeline: Timeline, kind: (typeof KINDS)[number]): string {
  const most = Math.max(...timeline[kind])
  const bars = timeline[kind].map((n) => (n ? BARS[Math.ceil((n / most) * BARS.length) - 1] : ' '))
  return bars.toSpliced(timeline.signalStep, 0, '│').join('').trimEnd()
}

function badness({ ok, lost }: Run): number {
  return ok ? 0 : 1 + lost
}

function figure(n: number): string {
  return n.toLocaleString('en-US')
}

function cells(run: string, ...rest: string[]): string {
  const result = rest.pop()
  return `${run.padStart(3)}${rest.map((cell) => cell.padStart(9)).join('')}  ${result}`.trimEnd()
}
