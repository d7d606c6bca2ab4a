import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createContainer, run } from 'winddown'
import { Audit, Journal, type Settings } from './components.js'

const settings: Settings = { path: process.argv[2] ?? join(tmpdir(), 'winddown-audit.log') }

// A decorator cannot tell the compiler a class's name. Repeating it gives `main` a typed `audit`.
const container = createContainer()
  .register('settings', { value: settings })
  .register(Journal)
  .register('audit', Audit)

void run(container, {
  main({ audit }) {
    audit.record('signed in')
    audit.record('signed out')
  },
})
