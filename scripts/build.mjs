// Builds dist: declarations from tsc, and one file for each entry point. Loading the modules one by
// one would take nearly three times as long.
import { execFileSync } from 'node:child_process'
import { rmSync } from 'node:fs'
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

/** There has to be one `WinddownError` class, so the other entries take it from the main entry. */
const shareErrors = {
  name: 'share-errors',
  setup: ({ onResolve }) =>
    onResolve({ filter: /\/errors\.js$/ }, () => ({ path: '../index.js', external: true })),
}

await build({ ...common, entryPoints: ['src/index.ts'] })
await build({
  ...common,
  entryPoints: ['src/decorators/index.ts', 'src/rehearse/index.ts', 'src/rehearse/cli.ts'],
  plugins: [shareErrors],
})
