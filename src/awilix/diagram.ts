import { containerSlots, graphOf } from '../container/plans.js'
import type { Slot } from '../container/scope.js'
import { forecast } from '../container/start.js'
import type { State } from '../lifecycle/lifecycle.js'
import { flowchart } from '../report/mermaid.js'
import { rootOf } from './container.js'

/** The graph as a Mermaid flowchart, with a box for each teardown level. It builds nothing. */
export function toMermaid(container: { readonly state: State }): string {
  const root = rootOf(container)
  const levels = forecast(root)
  return flowchart(graphOf([...containerSlots(root), ...levels.flat()]), levels, notesOf)
}

function notesOf({ component }: Slot): string[] {
  const { run, everyMs, retry, check, critical } = component.definition ?? {}
  const runs = everyMs === undefined ? 'runs' : `runs every ${everyMs} ms`
  const notes = [run && runs, retry && 'retries', check && 'checked', critical && 'critical']
  return notes.filter((note) => typeof note === 'string')
}
