import type { State } from '../lifecycle/lifecycle.js'
import { flowchart } from '../report/mermaid.js'
import { rootOf } from './container.js'
import { graphOf } from './plans.js'

/** The graph as a Mermaid flowchart, with a box for each teardown level. It builds nothing. */
export function toMermaid(container: { readonly state: State }): string {
  const root = rootOf(container)
  const levels = root.forecast()
  return flowchart(graphOf(root.slots()), levels)
}
