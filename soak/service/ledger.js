import { openSync, writeSync } from 'node:fs'
import { join } from 'node:path'

const file = openSync(join(process.env.FOLDER, 'ledger'), 'a')

/** Records what the service really did. The write is synchronous, so no exit can lose it. */
export function record(event, id) {
  writeSync(file, `${event} ${id}\n`)
}
