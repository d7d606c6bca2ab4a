import { spawnSync } from 'node:child_process'
import { expect } from 'chai'
import { build } from 'esbuild'

const SERVICE = `
  const { registerGracefulShutdown } = require('winddown')
  const server = require('node:http').createServer()
  registerGracefulShutdown({ server })
  server.listen(0, '127.0.0.1', () => process.kill(process.pid, 'SIGTERM'))
`

describe('a service that is bundled into one file', () => {
  it('shuts down cleanly with the bare require() of a single executable', async () => {
    const { outputFiles } = await build({
      stdin: { contents: SERVICE, resolveDir: import.meta.dirname },
      banner: { js: 'require = (name) => process.getBuiltinModule(name);' },
      bundle: true,
      platform: 'node',
      write: false,
    })
    const options = { input: outputFiles[0].text, encoding: 'utf8', timeout: 20_000 }
    const { status, stderr } = spawnSync(process.execPath, ['--input-type=commonjs'], options)
    expect(status, stderr).to.equal(0)
    expect(stderr).to.include('clean')
  }).timeout(30_000)
})
