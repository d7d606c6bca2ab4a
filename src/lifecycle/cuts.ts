import { count, times } from '../text.js'

const MOST_KINDS = 50

/** The work that a teardown lost, or may have lost, for `report.cut`. */
export class Cuts {
  readonly #totals = new Map<string, number>()
  #others = 0

  add(what: string): void {
    const total = this.#totals.get(what) ?? 0
    if (total > 0 || this.#totals.size < MOST_KINDS) this.#totals.set(what, total + 1)
    else this.#others++
  }

  list(): string[] {
    const listed = Array.from(this.#totals, (entry) => times(...entry))
    return this.#others > 0 ? [...listed, count(this.#others, 'other')] : listed
  }
}
