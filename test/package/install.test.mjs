// Run by `npm run check:package`, not by `npm test`, as it needs git and the package registry.
import { expect } from 'chai'
import { execFileSync } from 'node:child_process'
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { freePort } from '../stack/support/servers.mjs'

const ROOT = resolve(import.meta.dirname, '../..')
const TIMEOUT_MS = 300_000

function exec(cwd, command, ...args) {
  try {
    return execFileSync(command, args, {
      cwd,
      encoding: 'utf8',
      stdio: 'pipe',
      timeout: TIMEOUT_MS,
    })
  } catch (error) {
    // The compiler reports on stdout, which the message leaves out.
    throw new Error(`${error.message}\n${error.stdout}`, { cause: error })
  }
}

const SOURCES = {
  'npm pack'(project) {
    exec(ROOT, 'npm', 'pack', '--pack-destination', project)
    return `./${readdirSync(project).find((name) => name.endsWith('.tgz'))}`
  },
  // So it is the last commit that is checked, whatever the working tree holds.
  'a git URL': () => `git+${pathToFileURL(ROOT)}#${exec(ROOT, 'git', 'rev-parse', 'HEAD').trim()}`,
}

for (const [source, specifierFor] of Object.entries(SOURCES)) {
  describe(`installed from ${source}`, function () {
    this.timeout(TIMEOUT_MS)
    let project
    const node = (...args) => exec(project, process.execPath, ...args)

    before(() => {
      project = mkdtempSync(join(tmpdir(), 'winddown-consumer-'))
      writeFileSync(join(project, 'package.json'), '{ "private": true }')
      exec(project, 'npm', 'install', specifierFor(project), '@types/node@20')
      // One program, which the compiler turns into `require` in one file and `import` in the other.
      const consumer = join(import.meta.dirname, 'consumer')
      cpSync(join(consumer, 'tsconfig.json'), join(project, 'tsconfig.json'))
      for (const name of ['app.cts', 'app.mts'])
        cpSync(join(consumer, 'app.ts'), join(project, name))
    })

    after(() => rmSync(project, { recursive: true }))

    for (const compiler of ['typescript', 'typescript-5']) {
      it(`compiles with ${compiler}, and runs through require and import`, () => {
        node(join(ROOT, 'node_modules', compiler, 'bin/tsc'), '--outDir', compiler)
        for (const program of ['app.cjs', 'app.mjs']) {
          expect(node(join(compiler, program))).to.equal('users of db\nclosed users\nclosed db\n')
        }
      })
    }

    it('exports the same names to require and import', () => {
      for (const entry of ['winddown', 'winddown/decorators', 'winddown/testing']) {
        const script = `import('${entry}').then((imported) => console.log(
          Object.keys(require('${entry}')).filter((name) => !(name in imported))))`
        expect(node('-e', script)).to.equal('[]\n')
      }
    })

    it('loads reflect-metadata for the decorators only', () => {
      const isLoadedBy = (entry) =>
        node('-p', `require('${entry}'); Object.keys(require.cache).join()`).includes(
          'reflect-metadata',
        )
      expect([isLoadedBy('winddown'), isLoadedBy('winddown/decorators')]).to.eql([false, true])
    })

    it('loads nothing of the rehearsal with the main entry', () => {
      const loaded = node('-p', "require('winddown'); Object.keys(require.cache).join()")
      const main = readFileSync(join(project, 'node_modules/winddown/dist/index.js'), 'utf8')
      expect(loaded + main).not.to.match(/(dist|src)\/rehearse\//)
    })

    it('has the winddown command, which passes a service that uses the package', async () => {
      const port = await freePort()
      const service = `const server = require('node:http').createServer((_, reply) => reply.end())
        require('winddown').registerGracefulShutdown({ server: server.listen(${port}, '127.0.0.1') })`
      const flags = ['--url', `http://127.0.0.1:${port}`, '--runs', '2', '--fresh', '0']
      const command = ['winddown', 'rehearse', ...flags, '--', 'node', '-e', service]
      // Offline, so that npx cannot fall back on a package from the registry.
      expect(exec(project, 'npx', '--offline', ...command)).to.include('Passed: 2 shutdowns')
    })

    it('has a declaration for each source file, and a script for each entry point', () => {
      const modulesIn = (folder, extension) =>
        readdirSync(join(project, 'node_modules/winddown', folder), { recursive: true })
          .filter((file) => file.endsWith(extension))
          .map((file) => file.slice(0, -extension.length))
      expect(modulesIn('dist', '.d.ts')).to.have.members(modulesIn('src', '.ts'))
      expect(modulesIn('dist', '.js')).to.have.members([
        'index',
        'adapters/rare',
        'decorators/index',
        'rehearse/index',
        'rehearse/cli',
      ])
    })
  })
}
