// Takes one graph through one container, once, in a process that has done nothing else.
import { criticalPath, layered, shaped, sumOfLevels } from './graphs.js'
import { seen } from './part.js'

const { entrant, work, shape, size, seed } = JSON.parse(process.argv[2])
const { default: container } = await import(`../containers/${entrant}.js`)

async function time(action) {
  const began = performance.now()
  await action()
  return performance.now() - began
}

const WORK = {
  async cold() {
    const graph = shaped(shape, size, seed)
    const ms = await time(async () => (await container.open(graph))())
    return { ms, size, lost: size - seen.closed }
  },
  async teardown() {
    const graph = layered(seed)
    const ms = await time(await container.open(graph))
    return { ms, ...bounds(graph), lost: graph.length - seen.closed }
  },
  async startup() {
    const graph = layered(seed)
    const ms = await time(() => container.start(graph))
    return { ms, ...bounds(graph), lost: graph.length - seen.started }
  },
}

function bounds(graph) {
  return { size: graph.length, levels: sumOfLevels(graph), path: criticalPath(graph) }
}

console.log(JSON.stringify({ ...(await WORK[work]()), outOfOrder: seen.outOfOrder }))
