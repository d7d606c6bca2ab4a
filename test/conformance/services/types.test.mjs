import { copyFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'chai'
import { launch } from '../../stack/support/programs.mjs'
import { majorOf } from '../harness/libraries.mjs'
import { ROOT, useProject } from './project.mjs'

// node-cron 3 has no types of its own.
if (majorOf('node-cron') >= 4) {
  describe("the services' types", () => {
    const project = useProject()

    it("accept each library's objects, and refuse the wrong ones", async () => {
      copyFileSync(
        join(import.meta.dirname, 'fixtures/types.ts'),
        join(project.folder, 'types.mts'),
      )
      const compilerOptions = {
        strict: true,
        module: 'node20',
        types: ['node'],
        skipLibCheck: true,
        noEmit: true,
      }
      writeFileSync(join(project.folder, 'tsconfig.json'), JSON.stringify({ compilerOptions }))
      const tsc = launch(process.execPath, [
        join(ROOT, 'node_modules/typescript/bin/tsc'),
        '-p',
        project.folder,
      ])
      expect(await tsc.exited, tsc.output).to.equal(0)
    })
  })
}
