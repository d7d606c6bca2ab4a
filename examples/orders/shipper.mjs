import { setTimeout as sleep } from 'node:timers/promises'

/** Background work. Stopped in the middle of a batch, it would leave orders half shipped. */
export async function shipBatch({ db }) {
  await db.query("UPDATE orders SET status = 'shipping' WHERE status = 'placed'")
  await sleep(150) // Stands for a call to a carrier.
  await db.query("UPDATE orders SET status = 'shipped' WHERE status = 'shipping'")
}
