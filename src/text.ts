import { inspect } from 'node:util'

/** Comparing two words takes the square of their length, and nobody types a longer name. */
const LONGEST_MISSPELLING = 100

/** A name or a value as a message shows it: strings quoted, on one line, escapes spelt out. */
export function show(value: unknown): string {
  return inspect(value, { depth: 0, breakLength: Infinity, maxStringLength: 200 })
}

export function messageOf(error: unknown): string {
  return (error as Error | undefined)?.message || show(error)
}

export function count(n: number, noun: string): string {
  return `${n} ${noun}${n === 1 ? '' : 's'}`
}

/** Each distinct text, and how often it occurs. */
export function tally(texts: Iterable<string>): [string, number][] {
  const totals = new Map<string, number>()
  for (const text of texts) totals.set(text, (totals.get(text) ?? 0) + 1)
  return [...totals]
}

export function times(text: string, n: number): string {
  return n > 1 ? `${text} (${n} of them)` : text
}

/** The end of a message about an unknown word: its nearest neighbour, or else what there is. */
export function suggest(word: string, known: readonly string[]): string {
  let nearest: string | undefined
  let least = Math.max(2, word.length / 3) + 1
  for (const candidate of word.length <= LONGEST_MISSPELLING ? known : []) {
    if (Math.abs(candidate.length - word.length) >= least) continue
    const edits = editDistance(word.toLowerCase(), candidate.toLowerCase())
    if (edits < least && edits < word.length) [nearest, least] = [candidate, edits]
  }
  if (nearest !== undefined) return `Did you mean ${show(nearest)}?`
  return known.length > 0 ? `Known: ${abridge(known, show).join(', ')}.` : ''
}

/** Formats a list, and leaves out the middle of a long one. */
export function abridge<T>(items: readonly T[], format: (item: T) => string): string[] {
  if (items.length <= 24) return items.map((item) => format(item))
  const gap = `(${items.length - 16} more)`
  return [...abridge(items.slice(0, 8), format), gap, ...abridge(items.slice(-8), format)]
}

function editDistance(a: string, b: string): number {
  let above = Array.from({ length: b.length + 1 }, (_, column) => column)
  for (let i = 0; i < a.length; i++) {
    const row = [i + 1]
    for (let j = 0; j < b.length; j++) {
      row.push(Math.min(row[j]! + 1, above[j + 1]! + 1, above[j]! + (a[i] === b[j] ? 0 : 1)))
    }
    above = row
  }
  return above[b.length]!
}

export function list(items: readonly string[]): string {
  return abridge(items, String).join(', ')
}
