import { parseArgs } from 'node:util'
import { Bench } from './harness/bench.js'
import { cold } from './suites/cold.js'
import { drain, idle } from './suites/drain.js'
import { loading } from './suites/loading.js'
import { request, scope, singleton, transient } from './suites/resolving.js'
import { scopedThroughput, throughput } from './suites/throughput.js'
import { startup, teardown } from './suites/timed.js'

const SUITES = {
  teardown,
  startup,
  cold,
  transient,
  singleton,
  scope,
  request,
  require: loading,
  drain,
  idle,
  throughput,
  'scoped-throughput': scopedThroughput,
}

const USAGE = `Usage: npm run bench -- [suite...] [--only a,b] [--case text] [--rounds n]

  suite     ${Object.keys(SUITES).join(', ')}
  --only    the entrants to run, named as in the tables
  --case    run only the tables whose title has this text
  --rounds  how many rounds, instead of each suite's own number`

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    only: { type: 'string' },
    case: { type: 'string' },
    rounds: { type: 'string' },
    help: { type: 'boolean' },
  },
})

function refuse(problem) {
  console.error(`${problem}\n\n${USAGE}`)
  process.exit(2)
}

if (values.help) {
  console.log(USAGE)
  process.exit(0)
}
const unknown = positionals.find((name) => !Object.hasOwn(SUITES, name))
if (unknown) refuse(`There is no suite named "${unknown}".`)
if (values.rounds && !/^[1-9]\d*$/.test(values.rounds)) refuse('--rounds takes a positive integer.')

const bench = new Bench({
  only: values.only?.split(','),
  title: values.case,
  rounds: values.rounds && Number(values.rounds),
})
bench.printMachine()
for (const name of positionals.length > 0 ? positionals : Object.keys(SUITES)) {
  const began = performance.now()
  await SUITES[name](bench)
  console.error(`(${name} took ${Math.round((performance.now() - began) / 1000)} s)\n`)
}
bench.printTargets()
if (bench.unmatched.length > 0) refuse(`Nothing ran for: ${bench.unmatched.join(', ')}.`)
