import { setTimeout as sleep } from 'node:timers/promises'

/** A background worker. Stopped in the middle of a batch, it would leave orders half shipped. */
export class Shipper {
  #db
  #loop
  #stopping = false

  constructor(db) {
    this.#db = db
  }

  start() {
    this.#loop = this.#work()
  }

  /** Takes no more orders, and resolves when the batch in hand is done. */
  stop() {
    this.#stopping = true
    return this.#loop
  }

  async #work() {
    while (!this.#stopping) {
      await this.#db.query("UPDATE orders SET status = 'shipping' WHERE status = 'placed'")
      await sleep(150) // Stands for a call to a carrier.
      await this.#db.query("UPDATE orders SET status = 'shipped' WHERE status = 'shipping'")
    }
  }
}
