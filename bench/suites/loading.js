import { runWorkload } from '../harness/child.js'
import { figure, millis } from '../harness/table.js'

const MODULES = {
  winddown: ['winddown'],
  'winddown-decorators': ['winddown', 'winddown/decorators'],
  awilix: ['awilix'],
  inferdi: ['@inferdi/inferdi'],
  inversify: ['inversify'],
  nestjs: ['@nestjs/common', '@nestjs/core'],
  'typed-inject': ['typed-inject'],
  systemic: ['systemic'],
}

export async function loading(bench) {
  const table = { title: 'Loading with require', entrants: Object.keys(MODULES), rounds: 11 }
  const results = await bench.race(table, (entrant) => runWorkload('loading.cjs', MODULES[entrant]))
  results.print({
    ms: results.spread('ms', figure),
    'Speed, awilix = 1': results.speedUp('awilix'),
  })
  const extra = results.median('winddown', 'ms') - results.median('awilix', 'ms')
  bench.target("`require('winddown')`: time beyond awilix", extra, { atMost: 8, format: millis })
}
