import { execFile } from 'node:child_process'
import { mkdtemp, readFile, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect } from 'chai'

const cwd = join(import.meta.dirname, '../..')
const node = (...args) => promisify(execFile)(process.execPath, args, { cwd })

describe('examples/decorators', () => {
  let scratch
  before(async () => (scratch = await mkdtemp(join(tmpdir(), 'winddown-audit-'))))
  after(() => rm(scratch, { recursive: true }))

  it('writes its last events before the journal closes, and exits 0', async () => {
    const path = join(scratch, 'audit.log')
    await node('node_modules/typescript/bin/tsc', '-p', 'examples/decorators')
    const { stdout } = await node('examples/decorators/dist/main.js', path)
    expect(stdout).to.equal('journal opened\naudit wrote 2 events\njournal closed\n')
    expect(await readFile(path, 'utf8')).to.equal('signed in\nsigned out\n')
  })
})
