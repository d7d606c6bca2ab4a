// Builds dist: declarations from tsc, and one file for each entry point. Loading the modules one by
// one would take nearly three times as long.
import { execFileSync } from 'node:child_process'
import { rmSync } from 'node:fs'
import { join, relative } from 'node:path'
import { build } from 'esbuild'

rmSync('dist', { recursive: true, force: true })
// By its path, as the TypeScript 5 that the type tests use has a `tsc` too.
execFileSync(process.execPath, ['node_modules/typescript/bin/tsc'], { stdio: 'inherit' })

const common = {
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  packages: 'external',
  sourcemap: true,
  sourcesContent: false,
  outbase: 'src',
  outdir: 'dist',
}

const external = (filter, path) => ({
  name: `external ${path}`,
  setup: ({ onResolve }) => onResolve({ filter }, () => ({ path, external: true })),
})

const RARE = /^src\/adapters\/(brokers|services|stores)\//
const SHARED = "Symbol.for('winddown.modules')"
const shared = new Set()

/**
 * Modules have state, so the rare adapters take all but their own from the main entry. They import
 * those by name: esbuild gives the namespace of a borrowed module an extra `default`.
 */
const borrowModules = {
  name: 'borrow-modules',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^\./, namespace: 'file' }, ({ path, resolveDir }) => {
      const file = relative('.', join(resolveDir, path)).replaceAll('\\', '/')
      return RARE.test(file) || file.endsWith('rare.ts')
        ? undefined
        : { path: file, namespace: 'main' }
    })
    onResolve({ filter: /./, namespace: 'main' }, ({ path }) => ({ path, external: true }))
    onLoad({ filter: /./, namespace: 'main' }, ({ path }) => {
      shared.add(path)
      return { contents: `module.exports = require('../index.js')[${SHARED}]['${path}']` }
    })
  },
}
await build({ ...common, entryPoints: ['src/adapters/rare.ts'], plugins: [borrowModules] })

const paths = [...shared].sort((a, b) => a.localeCompare(b))
const main = [
  "export * from './src/index.js'",
  ...paths.map((path, i) => `import * as shared${i} from './${path}'`),
  `const modules = { ${paths.map((path, i) => `'${path}': shared${i}`).join(', ')} }`,
  `Object.defineProperty(module.exports, ${SHARED}, { value: modules })`,
]
await build({
  ...common,
  // Less to parse on every start. Names are kept, so stack traces stay readable.
  minifyWhitespace: true,
  lineLimit: 120,
  stdin: { contents: main.join('\n'), resolveDir: '.' },
  outdir: undefined,
  outfile: 'dist/index.js',
  logOverride: { 'commonjs-variable-in-esm': 'silent' },
  plugins: [external(/^\.\/rare\.js$/, './adapters/rare.js')],
})

await build({
  ...common,
  entryPoints: ['src/decorators/index.ts', 'src/rehearse/index.ts', 'src/rehearse/cli.ts'],
  // There has to be one `WinddownError` class.
  plugins: [external(/\/errors\.js$/, '../index.js')],
})
