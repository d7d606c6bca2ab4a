import { seeded, sum } from '../harness/statistics.js'

// A graph is an array of `{ name, needs }` in which each node comes after those that it needs.

const nameOf = (index) => `c${index}`
const drawThree = (draw) => [...new Set([draw(), draw(), draw()])]

const NEEDS = {
  wide: () => [0],
  chain: (index) => [index - 1],
  random: (index, random) => drawThree(() => random(index)),
}

export function shaped(shape, size, seed) {
  const random = seeded(seed)
  return Array.from({ length: size }, (_, index) => ({
    name: nameOf(index),
    needs: index === 0 ? [] : NEEDS[shape](index, random).map(nameOf),
  }))
}

const LAYERS = 5
const WIDTH = 8

/**
 * Each node needs the one under it, which keeps the layers distinct, and up to two more of that
 * layer. Its hooks take `ms`, from 5 to 50.
 */
export function layered(seed) {
  const random = seeded(seed)
  return Array.from({ length: LAYERS * WIDTH }, (_, index) => {
    const layer = Math.floor(index / WIDTH)
    const below = () => (layer - 1) * WIDTH + random(WIDTH)
    const needs = layer === 0 ? [] : [...new Set([index - WIDTH, below(), below()])]
    return { name: nameOf(index), needs: needs.map(nameOf), layer, ms: 5 + random(46) }
  })
}

/** The least time for a schedule that goes level by level. */
export function sumOfLevels(graph) {
  const slowest = []
  for (const { layer, ms } of graph) slowest[layer] = Math.max(slowest[layer] ?? 0, ms)
  return sum(slowest)
}

/** The least time for any schedule that keeps the order. */
export function criticalPath(graph) {
  const ends = new Map()
  for (const { name, needs, ms } of graph) {
    ends.set(name, ms + Math.max(0, ...needs.map((need) => ends.get(need))))
  }
  return Math.max(...ends.values())
}
