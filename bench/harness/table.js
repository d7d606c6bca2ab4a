const formatter = (options, suffix = '') => {
  const { format } = new Intl.NumberFormat('en-US', options)
  return (value) => (Number.isNaN(value) ? '' : format(value) + suffix)
}

export const count = formatter({ maximumFractionDigits: 0 })
export const figure = formatter({ maximumSignificantDigits: 3 })
export const millis = formatter({ maximumFractionDigits: 1 }, ' ms')
export const times = formatter({ maximumSignificantDigits: 3 }, 'x')
export const fineTimes = formatter({ maximumFractionDigits: 3 }, 'x')
export const percent = formatter({ style: 'percent', maximumFractionDigits: 1 })

/** Prints Markdown, padded as Prettier would. A table with no rows is left out. */
export function printTable(title, headings, rows) {
  if (rows.length === 0) return
  const widths = headings.map((heading, column) =>
    Math.max(3, heading.length, ...rows.map((row) => row[column]?.length ?? 0)),
  )
  const rule = widths.map((width) => '-'.repeat(width))
  const lines = [headings, rule, ...rows].map(
    (row) => `| ${widths.map((width, column) => (row[column] ?? '').padEnd(width)).join(' | ')} |`,
  )
  console.log(`### ${title}\n\n${lines.join('\n')}\n`)
}
