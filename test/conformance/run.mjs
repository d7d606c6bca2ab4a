// Runs the conformance suite: one process for each group and set of versions.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { parseArgs } from 'node:util'

const USAGE = `npm run test:conformance -- [GROUP[/FILE]...] [--versions newest|oldest] [--grep TEXT]
  --compare  Prints what 20 stops under load lose, with winddown and with the library's own close.`

const here = import.meta.dirname
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    versions: { type: 'string', multiple: true },
    grep: { type: 'string' },
    compare: { type: 'boolean' },
  },
})

const groups = readdirSync(here).filter((name) => existsSync(join(here, name, 'newest')))
const versions = values.versions ?? (values.compare ? ['newest'] : ['newest', 'oldest'])

/** `stores` is every entry and test of that group, and `stores/knex` is knex.entry.mjs and knex.test.mjs. */
function select(filter) {
  const [group, library] = filter.split('/')
  const files = (groups.includes(group) ? readdirSync(join(here, group)) : [])
    .filter((file) => /\.(entry|test)\.mjs$/.test(file))
    .filter((file) => !library || file.startsWith(`${library}.`))
    .map((file) => join(here, group, file))
  if (files.length > 0) return versions.map((set) => ({ folder: join(here, group, set), files }))
  console.error(`Nothing matches "${filter}". The groups are ${groups.join(', ')}.\n\n${USAGE}`)
  process.exit(2)
}

async function succeeds(command, args, { quietly, ...options }) {
  const child = spawn(command, args, { ...options, stdio: quietly ? 'pipe' : 'inherit' })
  let output = ''
  for (const stream of [child.stdout, child.stderr]) stream?.on('data', (text) => (output += text))
  const [code] = await once(child, 'close')
  process.stdout.write(output)
  return code === 0
}

async function install(folder) {
  const changedAt = (file) => statSync(join(folder, file), { throwIfNoEntry: false })?.mtimeMs ?? 0
  if (changedAt('node_modules/.package-lock.json') >= changedAt('package-lock.json')) return
  if (!(await succeeds('npm', ['ci', '--loglevel=error'], { cwd: folder }))) process.exit(2)
}

function run({ folder, files }, quietly) {
  const entries = files.filter((file) => file.endsWith('.entry.mjs'))
  const tests = files.filter((file) => file.endsWith('.test.mjs'))
  const env = { ...process.env, LIBRARIES: folder, ENTRIES: JSON.stringify(entries) }
  const mocha = [
    join(here, '../../node_modules/mocha/bin/mocha.js'),
    `--config=${join(here, '.mocharc.json')}`,
    ...(values.grep ? ['--grep', values.grep] : []),
    join(here, 'harness/suite.mjs'),
    ...tests,
  ]
  const args = values.compare ? [join(here, 'harness/compare.mjs')] : mocha
  return succeeds(process.execPath, args, { env, quietly })
}

const jobs = (positionals.length > 0 ? positionals : groups).flatMap(select)
for (const { folder } of jobs) await install(folder)

// The scenarios mostly wait, so a whole run takes two jobs at a time.
const lanes = positionals.length > 0 || values.compare ? 1 : 2
const failed = []
async function lane() {
  for (let job; (job = jobs.shift());) if (!(await run(job, lanes > 1))) failed.push(job.folder)
}
await Promise.all(Array.from({ length: lanes }, lane))
for (const folder of failed) console.error(`Failed with the libraries of ${folder}`)
process.exitCode = failed.length > 0 ? 1 : 0
