import { median, sum } from './statistics.js'
import { count, printTable, times } from './table.js'

export const isOurs = (entrant) => entrant.startsWith('winddown')

/** The samples of one table, by entrant and in the order of their rounds. */
export class Results {
  #title
  #samples
  #failures = new Map()

  constructor(title, entrants) {
    this.#title = title
    this.#samples = new Map(entrants.map((name) => [name, []]))
  }

  add(entrant, sample) {
    this.#samples.get(entrant).push(sample)
  }

  fail(entrant, error) {
    this.#failures.set(entrant, error.message)
    // A peer may meet its limits. Our own failure would otherwise only leave a target out.
    if (isOurs(entrant)) process.exitCode = 1
  }

  failed(entrant) {
    return this.#failures.has(entrant)
  }

  isOut(entrant) {
    return this.failed(entrant) || this.#samples.get(entrant).some(({ once }) => once)
  }

  /** `field` is the name of a sample's field, or a function of the sample. */
  values(entrant, field) {
    if (this.failed(entrant)) return []
    const read = typeof field === 'function' ? field : (sample) => sample[field]
    return (this.#samples.get(entrant) ?? []).map(read)
  }

  median(entrant, field) {
    return median(this.values(entrant, field))
  }

  total(entrant, field) {
    const values = this.values(entrant, field)
    return values.length > 0 ? sum(values) : NaN
  }

  /** The median of each round's own ratio, in which the seed and slow drift cancel out. */
  ratio(above, below, field) {
    const divisors = this.values(below, field)
    const dividends = this.values(above, field).slice(0, divisors.length)
    return median(dividends.map((value, round) => value / divisors[round]))
  }

  /** `columns` maps each heading to a function from an entrant to its cell. */
  print(columns) {
    const rows = [...this.#samples.keys()].map((entrant) =>
      this.failed(entrant)
        ? [entrant, `failed: ${this.#failures.get(entrant)}`]
        : [entrant, ...Object.values(columns).map((cell) => cell(entrant))],
    )
    printTable(this.#title, ['Entrant', ...Object.keys(columns)], rows)
  }

  /** A cell with the median and the range. */
  spread(field, format) {
    return (entrant) => {
      const values = this.values(entrant, field)
      const range = `${format(Math.min(...values))} to ${format(Math.max(...values))}`
      return `${format(median(values))} (${values.length > 1 ? range : 'one run'})`
    }
  }

  /** A cell that says how many times faster than `baseline` an entrant is, by its time. */
  speedUp(baseline) {
    return (entrant) => times(this.ratio(baseline, entrant, 'ms'))
  }

  /** A cell with the sum of `field` over all rounds, out of the sum of `whole`. */
  share(field, whole, { none = 'none', prefix = '' } = {}) {
    return (entrant) => {
      const part = this.total(entrant, field)
      return part === 0 ? none : `${prefix}${count(part)} of ${count(this.total(entrant, whole))}`
    }
  }

  orderKept(whole) {
    return this.share('outOfOrder', whole, { none: 'yes', prefix: 'no: ' })
  }
}
