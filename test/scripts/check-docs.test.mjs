import { expect } from 'chai'
import { spawnSync } from 'node:child_process'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

const SCRIPT = join(import.meta.dirname, '../../scripts/check-docs.mjs')
const sample = (...lines) => ['```ts', ...lines, '```']

function check(...lines) {
  const cwd = mkdtempSync(join(tmpdir(), 'winddown-docs-'))
  try {
    writeFileSync(join(cwd, 'page.md'), `${lines.flat().join('\n')}\n`)
    return spawnSync(process.execPath, [SCRIPT, 'page.md'], { cwd, encoding: 'utf8' })
  } finally {
    rmSync(cwd, { recursive: true })
  }
}

describe('check:docs', () => {
  it('passes sound samples and links, and takes no code for a link', () => {
    const { status, stderr } = check(
      '# The `run()` call',
      '[Up](#the-run-call), [here](page.md#the-run-call), [out](https://example.com), `a[0](b)`',
      sample(
        "import { createContainer } from 'winddown'",
        'await [createContainer][0]({}).start()',
      ),
    )
    expect({ status, stderr }).to.eql({ status: 0, stderr: '' })
  })

  it('compiles each sample alone and strictly, and points to the line', () => {
    const { status, stderr } = check(sample('const a = 1'), sample('', 'const b = (c) => a'))
    expect(status).to.equal(1)
    expect(stderr).to.match(/^page\.md:6:12: error TS7006/m)
    expect(stderr).to.match(/^page\.md:6:18: error TS2304/m)
  })

  it("checks a JavaScript sample against the library's types", () => {
    const { stderr } = check('```js', "import { run } from 'winddown'", 'await run()', '```')
    expect(stderr).to.match(/^page\.md:3:7: error TS2554/)
  })

  it('points to a link whose file or heading is missing', () => {
    const { status, stderr } = check(sample('// # Title'), '[a](gone.md)', '[b](#title)')
    expect(status).to.equal(1)
    expect(stderr).to.equal('page.md:4: broken link: gone.md\npage.md:5: broken link: #title\n')
  })
})
