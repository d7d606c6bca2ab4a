import { setTimeout as sleep } from 'node:timers/promises'

/** What the parts saw happen. No entrant is asked how it did. */
export const seen = { started: 0, closed: 0, outOfOrder: 0 }

/** The component that every entrant builds. It notices being started or closed out of order. */
export class Part {
  ready = false
  closing = false

  constructor(node, needs) {
    if (needs.length !== node.needs.length || !needs.every((need) => need instanceof Part)) {
      throw new Error(`${node.name} was not given what it needs`)
    }
    this.ms = node.ms
    this.needs = needs
  }

  /** For a container whose factories look their dependencies up by name. */
  static from(node, lookUp) {
    return new Part(node, node.needs.map(lookUp))
  }

  async start() {
    if (!this.needs.every((need) => need.ready)) seen.outOfOrder++
    await sleep(this.ms)
    this.ready = true
    seen.started++
    return this
  }

  dispose() {
    this.closing = true
    return this.ms ? sleep(this.ms).then(() => this.#finish()) : this.#finish()
  }

  #finish() {
    if (this.needs.some((need) => need.closing)) seen.outOfOrder++
    seen.closed++
  }
}

/** For a container with no start hook, where an async factory awaits what it needs. */
export async function startPart(node, lookUp) {
  return new Part(node, await Promise.all(node.needs.map(lookUp))).start()
}

export const SINGLETONS = ['a', 'b', 'c']

export class Singleton {
  shared = true
}

/** A transient over the three singletons. */
export class Service {
  constructor(a, b, c) {
    this.a = a
    this.b = b
    this.c = c
  }
}

/** A request's own three components: a handler, over a unit of work, over a transaction. */
export class Transaction {
  constructor(a, user) {
    this.a = a
    this.user = user
  }

  async dispose() {
    await Promise.resolve()
    if (!this.unit.isClosed) seen.outOfOrder++
    seen.closed++
  }
}

export class Unit {
  isClosed = false

  constructor(transaction, b) {
    transaction.unit = this
    this.transaction = transaction
    this.b = b
  }

  dispose() {
    this.isClosed = true
  }
}

export class Handler {
  constructor(unit, user, c) {
    this.unit = unit
    this.user = user
    this.c = c
  }
}

/** The same for one scope, which has to close it. */
export class Session extends Service {
  dispose() {
    seen.closed++
  }
}
