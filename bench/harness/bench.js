import os from 'node:os'
import { Results } from './results.js'
import { printTable } from './table.js'

/** One run of the benchmark: what was asked for, and the targets that it has checked so far. */
export class Bench {
  #options
  #entered = new Set()
  #targets = []

  constructor(options) {
    this.#options = options
  }

  /** The filters that chose nothing, most likely because they are mistyped. */
  get unmatched() {
    const { only = [], title } = this.#options
    if (title && this.#entered.size === 0) return [title]
    return only.filter((name) => !this.#entered.has(name))
  }

  /** The entrants and the number of rounds that the command line leaves for one table. */
  choose({ title, entrants, rounds }) {
    const { only, title: wanted = '' } = this.#options
    const chosen = entrants.filter(
      (name) => title.includes(wanted) && (only ?? [name]).includes(name),
    )
    for (const name of chosen) this.#entered.add(name)
    return { entrants: chosen, rounds: this.#options.rounds ?? rounds }
  }

  /**
   * Takes one sample from each entrant in every round, starting with a different one each time.
   * The round's number is the seed, so a round gives all of them the same input. An entrant that
   * fails is out, and so is one whose sample says `once`, as it is too slow to repeat.
   */
  async race(table, sample) {
    const { entrants, rounds } = this.choose(table)
    const results = new Results(table.title, entrants)
    for (let round = 0; round < rounds; round++) {
      for (const entrant of rotate(entrants, round)) {
        if (results.isOut(entrant)) continue
        await sample(entrant, round + 1).then(
          (taken) => results.add(entrant, taken),
          (error) => results.fail(entrant, error),
        )
      }
    }
    return results
  }

  /** Records a target. A `value` of NaN means that an entrant it needs was left out or failed. */
  target(work, value, { atLeast = -Infinity, atMost = Infinity, format }) {
    if (Number.isNaN(value)) return
    const target = atMost < Infinity ? `at most ${format(atMost)}` : `at least ${format(atLeast)}`
    const met = value >= atLeast && value <= atMost
    this.#targets.push([work, target, format(value), met ? 'yes' : '**no**'])
  }

  printMachine() {
    const cores = `${os.availableParallelism()} cores of ${os.cpus()[0].model}`
    const memory = `${Math.round(os.totalmem() / 2 ** 30)} GiB`
    console.log(
      `Node ${process.versions.node} on ${os.type()} ${os.arch()}, ${cores}, ${memory}.\n`,
    )
  }

  printTargets() {
    printTable('Targets', ['Work', 'Target', 'Measured', 'Met'], this.#targets)
  }
}

export function rotate(items, by) {
  return items.map((_, index) => items[(index + by) % items.length])
}
