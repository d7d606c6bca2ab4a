import { count } from '../../../text.js'
import { describeRequest, type RequestLine } from './exchange.js'

/** Each kind of loss: its noun, and what happened to it. */
const KINDS = {
  handler: ['handler', 'whose client had left'],
  events: ['event stream', 'that had not finished'],
  upload: ['upload', 'that stalled after the reply'],
  late: ['request', 'that came on a closing connection'],
  unread: ['HTTP/2 client', 'that may not have read the last reply'],
  crossed: ['HTTP/2 client', 'whose requests may have crossed the GOAWAY'],
  queue: ['port', 'that still had connections queued'],
} as const

export type Loss = keyof typeof KINDS

/** Counts what a drain cuts, so that a thousand of one kind make one line. */
export class Losses {
  readonly #tallies = new Map<Loss, { count: number; first: RequestLine | undefined }>()

  add(kind: Loss, request?: RequestLine): void {
    if (!this.#tallies.has(kind)) this.#tallies.set(kind, { count: 0, first: request })
    this.#tallies.get(kind)!.count++
  }

  describe(): string[] {
    return [...this.#tallies].map(([kind, tally]) => {
      const [noun, fate] = KINDS[kind]
      const example = tally.first ? `, first ${describeRequest(tally.first)}` : ''
      return `${count(tally.count, noun)} ${fate}${example}`
    })
  }
}
