import { statSync } from 'node:fs'
import { join } from 'node:path'
import { example } from './payments.mjs'
import { findProgram, runToEnd } from './programs.mjs'

const PROGRAMS = [
  'redis-server',
  'initdb',
  'postgres',
  'haproxy',
  'nginx',
  'curl',
  'python3',
  'pgrep',
]

const changedAt = (file) => statSync(join(example, file), { throwIfNoEntry: false })?.mtimeMs ?? 0

export async function mochaGlobalSetup() {
  const missing = PROGRAMS.filter((name) => !findProgram(name))
  if (missing.length > 0) {
    console.error(`The stack tests start their own servers, and cannot find: ${missing.join(', ')}.
  Debian, Ubuntu:  sudo apt-get install redis-server postgresql haproxy nginx curl python3 procps
  macOS:           brew install redis postgresql@17 haproxy nginx curl python && brew link postgresql@17`)
    process.exit(1)
  }
  if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
    await runToEnd('npm', ['ci', '--include=dev'], { cwd: example })
  }
  await runToEnd('npm', ['run', 'build'], { cwd: example })
}
