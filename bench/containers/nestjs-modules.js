import { moduleOf, nestProgram } from './nestjs-api.js'

/** One module for each component, which imports the modules of what it needs. */
export default nestProgram((graph, providerOf) => {
  const modules = new Map()
  for (const node of graph) {
    const imports = node.needs.map((name) => modules.get(name))
    modules.set(
      node.name,
      moduleOf({ imports, providers: [providerOf(node)], exports: [node.name] }),
    )
  }
  return { imports: [...modules.values()] }
})
