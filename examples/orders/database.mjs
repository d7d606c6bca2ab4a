import { PGlite } from '@electric-sql/pglite'

export async function openDatabase(directory) {
  const db = await PGlite.create(directory)
  await db.exec(`
    CREATE TABLE IF NOT EXISTS orders (
      id serial PRIMARY KEY,
      item text NOT NULL,
      status text NOT NULL DEFAULT 'placed',
      receipt_sent boolean NOT NULL DEFAULT false
    )`)
  return db
}
