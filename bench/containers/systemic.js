import Systemic from 'systemic'
import { Part } from '../workloads/part.js'

async function open(graph, start = (part) => part) {
  const system = Systemic()
  for (const node of graph) {
    let part
    const component = {
      start: async (deps) => start((part = Part.from(node, (name) => deps[name]))),
      stop: async () => part.dispose(),
    }
    system.add(node.name, component).dependsOn(...node.needs)
  }
  await system.start()
  return () => system.stop()
}

export default { open, start: (graph) => open(graph, (part) => part.start()) }
