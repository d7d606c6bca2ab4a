/** A transaction that outlasts a call. PGlite itself offers one only inside a callback. */
export class Transaction {
  #tx
  #leave
  #isOpen = true

  static begin(db) {
    return new Promise((resolve, reject) => {
      const ended = db.transaction(
        (tx) => new Promise((leave) => resolve(new Transaction(tx, () => (leave(), ended)))),
      )
      ended.catch(reject)
    })
  }

  /** `leave` returns from the callback, at which PGlite commits what was not rolled back. */
  constructor(tx, leave) {
    this.#tx = tx
    this.#leave = leave
  }

  async query(sql, parameters) {
    this.#assertOpen()
    return this.#tx.query(sql, parameters)
  }

  async commit() {
    this.#assertOpen()
    this.#isOpen = false
    await this.#leave()
  }

  /** Does nothing after `commit`. */
  async rollback() {
    if (!this.#isOpen) return
    this.#isOpen = false
    await this.#tx.rollback().finally(this.#leave)
    console.log('rolled back')
  }

  #assertOpen() {
    if (!this.#isOpen) throw new Error('The transaction has ended.')
  }
}
