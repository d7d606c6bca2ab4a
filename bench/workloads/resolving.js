// Resolves in a hot loop. Every result is stored where it outlives the loop and is checked
// afterwards, and singletons are asked for by a changing name, so no call can be optimised away.
import assert from 'node:assert/strict'
import { setImmediate as turn } from 'node:timers/promises'
import { median } from '../harness/statistics.js'
import { Handler, seen, Service, Singleton, SINGLETONS } from './part.js'

const SLICES = 5
const SLICE_MS = 30

const { entrant, work } = JSON.parse(process.argv[2])
const { default: container } = await import(`../containers/${entrant}.js`)
const resolvers = await container.resolvers()
const resolve = resolvers[work]
const singletons = SINGLETONS.map((name) => resolvers.singleton(name))

const kept = Array.from({ length: 16 }, () => ({}))
const first = resolve('a')
const isAsync = first instanceof Promise
const batchSize = isAsync ? 64 : 16_384
await first
let calls = 1

function batch() {
  for (let i = 0; i < batchSize; i++) kept[i & 15] = resolve(SINGLETONS[i % 3])
}

async function asyncBatch() {
  for (let i = 0; i < batchSize; i++) kept[i & 15] = await resolve()
}

async function slice() {
  const began = performance.now()
  const before = calls
  while (performance.now() - began < SLICE_MS) {
    await (isAsync ? asyncBatch() : batch())
    calls += batchSize
    // A server's event loop turns between requests, and only then are weak references let go.
    await turn()
  }
  return (performance.now() - began) / (calls - before)
}

// The compiler goes by the number of calls, and async work makes far fewer in a slice.
const warmUp = isAsync ? 20 : 4
const slices = []
while (slices.length < warmUp + SLICES) slices.push(await slice())

assert(singletons.every((singleton) => singleton instanceof Singleton))
if (work === 'singleton') {
  assert(kept.every((instance) => singletons.includes(instance)))
} else if (work.startsWith('request')) {
  assert.equal(new Set(kept.map(({ user }) => user)).size, kept.length, 'a user was shared')
  for (const handler of kept) {
    assert(handler instanceof Handler && handler.unit.isClosed)
    assert.equal(handler.unit.transaction.user, handler.user)
  }
} else {
  assert.equal(new Set(kept).size, kept.length, 'an instance was handed out twice')
  for (const instance of kept) {
    assert(instance instanceof Service)
    SINGLETONS.forEach((name, index) => assert.equal(instance[name], singletons[index]))
  }
}

const ms = median(slices.slice(warmUp))
console.log(JSON.stringify({ ms, calls, lost: calls - seen.closed, outOfOrder: seen.outOfOrder }))
