import { inspect } from 'node:util'

/** A pattern that is compiled when first used. A literal would load Unicode's tables on every start. */
export function unicode(source: string): () => RegExp {
  let pattern: RegExp | undefined
  return () => (pattern ??= new RegExp(source, 'gu'))
}

/** Control characters, line separators and the marks that reorder text. */
const UNPRINTABLE = unicode(String.raw`[\p{Cc}\p{Zl}\p{Zp}\u202a-\u202e\u2066-\u2069]`)

/** A user's text on one line, with nothing left in it that a terminal would obey. */
export function plain(text: string): string {
  return text.replace(UNPRINTABLE(), (char) =>
    char === '\n' ? '\\n' : `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )
}

export function duration(ms: number): string {
  return ms < 999.5 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`
}

/** An error's stack and causes, indented so that no line of them passes for a log line. */
export function errorText(error: unknown): string {
  const lines = describe(error).split(/\r?\n/)
  return lines.map((line) => `  ${plain(line)}`).join('\n')
}

/** Leaves out an error's other fields, where clients keep requests, headers and job data. */
function describe(error: unknown, depth = 0): string {
  const { name, message, code, stack, cause, errors } = Object(error) as Record<string, unknown>
  if (typeof message !== 'string') return inspect(error, { depth: 0 })
  const title = typeof name === 'string' ? `${name}: ${message}` : message
  // Where we noticed a timeout says nothing about where it was spent.
  let text = typeof stack === 'string' && code !== 'TIMED_OUT' ? stack : title
  if (!text.includes(message)) text = `${title}\n${text}`
  if (depth === 4) return text
  const inner = [cause, ...(Array.isArray(errors) ? errors.slice(0, 3) : [])]
  const causes = inner.filter((other) => other !== undefined)
  return [text, ...causes.map((other) => describe(other, depth + 1))].join('\nCaused by: ')
}
