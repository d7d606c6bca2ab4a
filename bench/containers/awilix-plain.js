import { createContainer } from 'awilix'
import { Part } from '../workloads/part.js'

const dispose = (instance) => instance.dispose()

/** The least that awilix itself can do: resolvers as plain objects, which nothing has to parse. */
export default {
  open(graph) {
    const container = createContainer()
    for (const node of graph) {
      const resolve = ({ cradle }) => Part.from(node, (name) => cradle[name])
      container.register(node.name, { resolve, lifetime: 'SINGLETON', dispose })
    }
    for (const { name } of graph) container.resolve(name)
    return () => container.dispose()
  },
}
