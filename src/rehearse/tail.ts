import type { Readable } from 'node:stream'
import { stripVTControlCharacters } from 'node:util'
import { plain } from '../report/words.js'

const MOST_LINES = 30
const LONGEST_LINE = 1000

/** The last lines of a program's output, in bounded memory however much it prints. */
export class Tail {
  #lines: string[] = []
  /** For each stream, the line that has not ended yet. */
  readonly #open = new Map<Readable, string>()

  follow(stream: Readable): void {
    stream.setEncoding('utf8').on('data', (text: string) => {
      const lines = `${this.#open.get(stream) ?? ''}${text}`.split('\n')
      this.#open.set(stream, lines.pop()!.slice(0, LONGEST_LINE))
      const ended = lines.slice(-MOST_LINES).map((line) => line.slice(0, LONGEST_LINE))
      this.#lines = [...this.#lines, ...ended].slice(-MOST_LINES)
    })
  }

  /** Without colours, and with nothing left in them that a terminal would obey. */
  get lines(): string[] {
    return [...this.#lines, ...this.#open.values()]
      .map((line) => plain(stripVTControlCharacters(line).replaceAll('\t', '  ').trimEnd()))
      .filter((line) => line !== '')
  }
}
