import { parseArgs } from 'node:util'
import { printTable } from '../bench/harness/table.js'
import { findProgram } from '../test/stack/support/programs.mjs'
import { add } from './audit.js'
import { Lane } from './lane.js'
import { planRun, runTrial } from './trial.js'

const SHUTDOWNS = ['winddown', 'by-hand']

const USAGE = `Usage: npm run soak -- [--runs n] [--seed n] [--from n] [--lanes n] [--only name]

  --runs   how many shutdowns of each kind (1000)
  --seed   decides the moments of the signals and the faults (1)
  --from   the number of the first run, to repeat one that failed (1)
  --lanes  how many run at once, each with its own servers (4)
  --only   ${SHUTDOWNS.join(' or ')}

It needs PostgreSQL, nats-server and pgrep, and exits 1 unless every count for winddown is 0.`

function refuse(problem) {
  console.error(`${problem}\n\n${USAGE}`)
  process.exit(2)
}

const number = (byDefault) => ({ type: 'string', default: `${byDefault}` })
const { values } = parseArgs({
  options: {
    runs: number(1000),
    seed: number(1),
    from: number(1),
    lanes: number(4),
    only: { type: 'string' },
    help: { type: 'boolean' },
  },
})
if (values.help) {
  console.log(USAGE)
  process.exit(0)
}
const [runs, seed, from, laneCount] = ['runs', 'seed', 'from', 'lanes'].map((flag) => {
  if (!/^[1-9]\d*$/.test(values[flag])) refuse(`--${flag} takes a positive integer.`)
  return Number(values[flag])
})
const shutdowns = SHUTDOWNS.filter((name) => name === (values.only ?? name))
if (shutdowns.length === 0) refuse(`--only takes ${SHUTDOWNS.join(' or ')}.`)
for (const name of ['postgres', 'nats-server', 'pgrep']) {
  if (!findProgram(name)) refuse(`${name} is not installed.`)
}

const todo = Array.from({ length: runs }, (_, n) => planRun(seed, from + n)).flatMap((plan) =>
  shutdowns.map((shutdown) => ({ shutdown, plan })),
)
const total = todo.length
/** By table, row and shutdown. */
const tables = { healthy: {}, faulty: {} }
const stop = new AbortController()
let done = 0

function note(shutdown, plan, { counts, lines, losses }) {
  const table = tables[plan.fault ? 'faulty' : 'healthy']
  for (const [name, count] of Object.entries(counts)) {
    const row = (table[name] ??= {})
    row[shutdown] = add(row[shutdown] ?? { bad: 0, of: 0 }, count)
  }
  const failures = Object.entries(counts).filter(([, { bad }]) => bad > 0)
  if (shutdown === 'winddown' && failures.length > 0) {
    process.exitCode = 1
    const summary = failures.map(([name, { bad }]) => `${name}: ${bad}`).join('. ')
    console.error(`\n${summary}. ${JSON.stringify({ ...plan, losses })}`)
    console.error(`Repeat with --seed ${seed} --from ${plan.number} --runs 1\n${lines.join('\n')}`)
  }
  if (++done % 20 === 0) console.error(`${done} of ${total} shutdowns`)
}

async function work() {
  const lane = new Lane()
  try {
    await lane.open()
    while (todo.length > 0 && !stop.signal.aborted) {
      const { shutdown, plan } = todo.shift()
      note(shutdown, plan, await runTrial(lane, shutdown, plan, stop.signal))
    }
  } catch (error) {
    stop.abort(error)
  } finally {
    await lane.close()
  }
}

function print(title, table) {
  const cell = ({ bad, of }) => `${bad.toLocaleString('en-US')} of ${of.toLocaleString('en-US')}`
  const rows = Object.entries(table).map(([name, row]) => [
    name,
    ...shutdowns.map((shutdown) => cell(row[shutdown])),
  ])
  printTable(title, ['Count', ...shutdowns], rows)
}

for (const signal of ['SIGINT', 'SIGTERM'])
  process.on(signal, () => stop.abort(`Stopped by ${signal}`))
const began = performance.now()
await Promise.all(Array.from({ length: Math.min(laneCount, total) }, work))
if (stop.signal.aborted) {
  console.error(stop.signal.reason)
  process.exit(2)
}
const seconds = Math.round((performance.now() - began) / 1000)
console.log(
  `\nNode ${process.versions.node}, seed ${seed}, ${runs} runs of each in ${seconds} s.\n`,
)
print('With healthy servers', tables.healthy)
print('With a server killed or frozen', tables.faulty)
