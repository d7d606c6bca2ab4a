import { containerSlots, graphOf } from '../container/plans.js'
import { forecast } from '../container/start.js'
import type { State } from '../lifecycle/lifecycle.js'
import { flowchart } from '../report/mermaid.js'
import { rootOf } from './container.js'

/** The graph as a Mermaid flowchart, with a box for each teardown level. It builds nothing. */
export function toMermaid(container: { readonly state: State }): string {
  const root = rootOf(container)
  const levels = forecast(root)
  return flowchart(graphOf([...containerSlots(root), ...levels.flat()]), levels)
}
