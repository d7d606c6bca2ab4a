import type { AttachContext } from '../../../lifecycle/adapter.js'
import { abandon, InFlight } from '../../kit/index.js'
import type { Unacknowledged } from '../unseen.js'
import { seenByMessages } from './handlers.js'
import type { Connection, Subscription } from './internals.js'

const ACK = '$JS.ACK.'
const PULL = '.CONSUMER.MSG.NEXT.'
const IN_PROGRESS = '+WPI'
const DEFAULT_ACK_WAIT_MS = 30_000

interface Consumer {
  /** "stream.consumer" */
  readonly name: string
  /** Unknown until the server has said. Key-value watches and ordered reads have "none". */
  policy?: string
  ackWaitMs: number
  /** With the policy "all", this covers every earlier message too. */
  highestAck: number
  isSeen?: boolean
  /** From the stream sequence to the time of delivery, oldest first. */
  readonly unacknowledged: Map<number, number>
}

/**
 * Follows JetStream through the subjects that pass over a connection. Its handlers cannot be reached
 * from there, but a message is in work from its delivery until its acknowledgement.
 */
export class JetStream {
  /** Our own requests to the server. */
  readonly questions = new InFlight('question')
  readonly #connection: Connection
  readonly #context: AttachContext
  readonly #byName = new Map<string, Consumer>()
  readonly #byInbox = new Map<string, Consumer>()

  constructor(connection: Connection, context: AttachContext) {
    this.#connection = connection
    this.#context = context
  }

  delivered(sub: Subscription, reply: string | undefined): void {
    if (!reply?.startsWith(ACK)) return
    const { api, name, sequence } = parseAck(reply)
    const consumer = this.#consumer(
      api,
      name,
      sub.subject,
      sub.subject.startsWith('_INBOX.') ? 'none' : 'explicit',
    )
    consumer.isSeen = seenByMessages.has(sub)
    if (consumer.policy !== 'none') startClock(consumer, sequence)
  }

  published(subject: string, data: unknown, reply: string | undefined): void {
    if (subject.startsWith(ACK)) return this.#acknowledged(subject, data)
    if (!reply || !subject.includes(PULL)) return
    const [api, name] = subject.split(PULL) as [string, string]
    this.#consumer(api, name, reply, 'explicit')
  }

  closed({ subject }: Subscription): void {
    const consumer = this.#byInbox.get(subject)
    this.#byInbox.delete(subject)
    // Others are kept: the messages of next() and fetch() are acknowledged after this.
    if (consumer?.policy === 'none') this.#byName.delete(consumer.name)
  }

  /** Whether the consumer that feeds this inbox hands out work. Nothing if no consumer does. */
  bringsWork(inbox: string): boolean | undefined {
    const consumer = this.#byInbox.get(inbox)
    return consumer && needsAcks(consumer)
  }

  /** Whether messages that came to this inbox still wait for their acknowledgement. */
  isInWork(inbox: string): boolean {
    const consumer = this.#byInbox.get(inbox)
    return consumer !== undefined && stillAwaited(consumer).size > 0
  }

  /** Whether this asks for more messages from a consumer that hands out work. */
  isPullForWork(subject: string): boolean {
    const consumer = this.#byName.get(subject.split(PULL)[1] ?? '')
    return consumer !== undefined && needsAcks(consumer)
  }

  readonly unacknowledged = (): Unacknowledged => {
    const total = { size: 0, unseen: 0 }
    for (const consumer of this.#byName.values()) {
      const { size } = stillAwaited(consumer)
      total.size += size
      if (!consumer.isSeen) total.unseen += size
    }
    return total
  }

  #acknowledged(subject: string, data: unknown): void {
    const { name, sequence } = parseAck(subject)
    const consumer = this.#byName.get(name)
    this.#context.noteWork()
    if (!consumer) return
    const verb = data instanceof Uint8Array ? String.fromCharCode(...data.subarray(0, 4)) : data
    if (verb === IN_PROGRESS) return startClock(consumer, sequence)
    consumer.unacknowledged.delete(sequence)
    if (verb === '+ACK') consumer.highestAck = Math.max(consumer.highestAck, sequence)
  }

  /** `usualPolicy` is assumed if the server does not answer. A push to an inbox is mostly a watch. */
  #consumer(api: string, name: string, inbox: string, usualPolicy: string): Consumer {
    let consumer = this.#byName.get(name)
    if (!consumer) {
      consumer = { name, ackWaitMs: Infinity, highestAck: 0, unacknowledged: new Map() }
      this.#byName.set(name, consumer)
      abandon(this.#askPolicy(api, consumer, usualPolicy))
    }
    this.#byInbox.set(inbox, consumer)
    return consumer
  }

  async #askPolicy(api: string, consumer: Consumer, usualPolicy: string): Promise<void> {
    // This may be called inside the library's publish(), which has to return first.
    await Promise.resolve()
    this.questions.begin()
    try {
      const { data } = await this.#connection.request(`${api}.CONSUMER.INFO.${consumer.name}`)
      const { config } = JSON.parse(new TextDecoder().decode(data))
      consumer.policy = config?.ack_policy ?? 'none'
      consumer.ackWaitMs = config?.ack_wait / 1e6
    } catch {
      consumer.policy = usualPolicy
      consumer.ackWaitMs = DEFAULT_ACK_WAIT_MS
    }
    this.questions.end()
    if (consumer.policy !== 'none') return
    consumer.unacknowledged.clear()
    if (![...this.#byInbox.values()].includes(consumer)) this.#byName.delete(consumer.name)
  }
}

function needsAcks({ policy }: Consumer): boolean {
  return policy !== undefined && policy !== 'none'
}

/** `$JS.ACK.[domain.account.]stream.consumer.deliveries.sequence. ...` */
function parseAck(subject: string): { api: string; name: string; sequence: number } {
  const tokens = subject.split('.').slice(2)
  const [domain = '_'] = tokens.length > 7 ? tokens.splice(0, 2) : []
  const api = domain === '_' ? '$JS.API' : `$JS.${domain}.API`
  return { api, name: `${tokens[0]}.${tokens[1]}`, sequence: Number(tokens[3]) }
}

function startClock(consumer: Consumer, sequence: number): void {
  consumer.unacknowledged.delete(sequence)
  stillAwaited(consumer).set(sequence, performance.now())
}

/** Forgets the others. Past its ack wait, the server has given a message to someone else. */
function stillAwaited(consumer: Consumer): Map<number, number> {
  const { unacknowledged, ackWaitMs, policy, highestAck } = consumer
  const oldest = performance.now() - ackWaitMs
  for (const [sequence, deliveredAt] of unacknowledged) {
    const isCovered = policy === 'all' && sequence <= highestAck
    if (deliveredAt > oldest && !isCovered) break
    unacknowledged.delete(sequence)
  }
  return unacknowledged
}
