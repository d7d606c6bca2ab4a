import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { runToEnd } from '../../stack/support/programs.mjs'
import { librariesFolder } from '../harness/libraries.mjs'

if (existsSync(join(librariesFolder, 'types.ts'))) {
  it("accepts each library's own types, and no other's", async () => {
    const compiler = join(import.meta.dirname, '../../../node_modules/typescript/bin/tsc')
    await runToEnd(process.execPath, [compiler, '-p', librariesFolder])
  })
}
