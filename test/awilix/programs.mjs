// Random awilix programs, and an interpreter that records all that one of them can observe.
import fc from 'fast-check'

const STRINGS = ['a', 'b', 'c', 'd', 'e']
const NAMES = [...STRINGS, Symbol.for('s')]

const aName = fc.constantFrom(...NAMES)
const seldom = fc.integer({ min: 0, max: 7 }).map((n) => n === 7)

const aResolver = fc.record({
  kind: fc.constantFrom(
    'function',
    'function',
    'class',
    'class',
    'async',
    'plain',
    'value',
    'alias',
  ),
  lifetime: fc.constantFrom('SINGLETON', 'SCOPED', 'TRANSIENT'),
  mode: fc.constantFrom(undefined, undefined, 'PROXY', 'CLASSIC'),
  needs: fc.uniqueArray(fc.constantFrom(...STRINGS), { maxLength: 2 }),
  target: aName,
  disposer: fc.constantFrom(undefined, 'sync', 'sync', 'async', 'async', 'throws'),
  optional: seldom,
  injects: seldom,
  throws: seldom,
  isLeakSafe: seldom,
})

const step = (weight, action, fields) => ({
  weight,
  arbitrary: fc.record({ action: fc.constant(action), on: fc.nat(3), ...fields }),
})

const aStep = fc.oneof(
  step(3, 'register', { name: aName, resolver: aResolver }),
  step(8, 'resolve', { name: aName, allowUnregistered: seldom }),
  step(3, 'cradle', { name: aName }),
  step(3, 'readLate', { name: aName, reader: fc.nat(9) }),
  step(3, 'createScope'),
  step(1, 'build', { resolver: aResolver }),
  step(1, 'describe', { name: aName }),
  step(1, 'disposeScope', { mode: fc.constantFrom('SERIAL', 'CONCURRENT') }),
)

export const aProgram = fc.record({
  options: fc.record({ strict: seldom, injectionMode: fc.constantFrom('PROXY', 'CLASSIC') }),
  resolvers: fc.array(aResolver, { minLength: 4, maxLength: NAMES.length }),
  steps: fc.array(aStep, { maxLength: 40, size: 'max' }),
  mode: fc.constantFrom('SERIAL', 'CONCURRENT'),
})

/** Runs `program` on `library`, which is awilix or winddown, and returns what happened. */
export async function interpret({ options, resolvers, steps, mode }, library) {
  const trace = []
  const cradles = []
  const closed = []
  const containers = [library.createContainer(options)]
  let instances = 0

  function resolverOf(spec) {
    const { kind, lifetime, needs, disposer, isLeakSafe } = spec
    const dispose = disposer && disposerOf(disposer)
    if (kind === 'alias') return library.aliasTo(spec.target)
    if (kind === 'value') {
      const value = library.asValue({ id: ++instances })
      // As a scoped value it would be one object in many scopes, which winddown closes less often.
      return spec.injects ? { ...value, lifetime: 'SINGLETON', dispose } : value
    }
    const make = (deps, cradle) => {
      if (spec.throws) throw new Error(`a factory failed after ${instances} instances`)
      if (cradle) cradles.push(cradle)
      trace.push({ built: ++instances, deps })
      return kind === 'async' ? Promise.resolve({ id: instances }) : { id: instances }
    }
    if (kind === 'plain') {
      const resolve = (from) =>
        make(
          needs.map((name) => from.resolve(name)),
          from.cradle,
        )
      return { lifetime, isLeakSafe, dispose, resolve }
    }
    const isClassic = (spec.mode ?? options.injectionMode) === 'CLASSIC'
    const target = targetOf(spec, isClassic, make)
    const settings = { lifetime, isLeakSafe, dispose, injectionMode: spec.mode }
    const resolver = (kind === 'class' ? library.asClass : library.asFunction)(target, settings)
    if (!spec.injects) return resolver
    return resolver.inject((from) => ({
      a: from.resolve(spec.target, { allowUnregistered: true }),
    }))
  }

  function disposerOf(kind) {
    const close = ({ id }) => {
      closed.push(id)
      if (kind === 'throws') throw new Error(`closing ${id} failed`)
    }
    // awilix hands over an async factory's promise, and winddown its value.
    return (instance) =>
      kind === 'async' || instance instanceof Promise
        ? Promise.resolve(instance).then(close)
        : close(instance)
  }

  /** The order is meant to differ. What is closed, and what fails, is not. */
  async function dispose(container, mode) {
    const failures = await container.dispose({ mode }).then(
      () => [],
      ({ errors }) => errors.map(({ message }) => message).sort((a, b) => a.localeCompare(b)),
    )
    return {
      failures,
      closed: closed.splice(0).sort((a, b) => a - b),
      cached: container.cache.size,
    }
  }

  const actions = {
    register: (on, { name, resolver }) => on.register(name, resolverOf(resolver)) === on,
    resolve: (on, { name, allowUnregistered }) => on.resolve(name, { allowUnregistered }),
    cradle: (on, { name }) => on.cradle[name],
    readLate: (_, { name, reader }) => cradles[reader % cradles.length]?.[name],
    createScope: (on) => containers.push(on.createScope()),
    build: (on, { resolver }) => on.build(resolverOf(resolver)),
    describe: (on, { name }) => ({
      has: on.hasRegistration(name),
      lifetime: on.getRegistration(name)?.lifetime,
      names: [Object.keys(on.cradle), [...on.cradle], Reflect.ownKeys(on.registrations)],
      cached: [...on.cache].map(([key, { value }]) => [key, value]),
      text: on.inspect(),
    }),
    disposeScope: (on, { mode }) =>
      on === containers[0] || disposed.has(on) ? undefined : disposeOnce(on, mode),
  }

  // After a failure, a second call to awilix's `dispose` resolves, and one to winddown's rejects.
  const disposed = new Set()
  function disposeOnce(container, mode) {
    disposed.add(container)
    return dispose(container, mode)
  }

  async function record(action) {
    try {
      const result = action()
      trace.push({ isPromise: result instanceof Promise, result: await result })
    } catch ({ name, message }) {
      trace.push({ error: name, message })
    }
  }

  const [root] = containers
  root.register(Object.fromEntries(resolvers.map((spec, i) => [NAMES[i], resolverOf(spec)])))
  for (const { action, on, ...fields } of steps) {
    await record(() => actions[action](containers[on % containers.length], fields))
  }
  // winddown would close the open scopes with the container, and awilix would forget them.
  for (const container of containers.toReversed()) {
    if (!disposed.has(container)) await record(() => dispose(container, mode))
  }
  await record(() => root.resolve('a'))
  return settle(trace)
}

/** A class or function with real parameter names, which CLASSIC reads from its source. */
function targetOf({ kind, needs, optional }, isClassic, make) {
  const read = (cradle, name) => {
    try {
      return cradle[name]
    } catch (error) {
      if (optional) return error.message
      throw error
    }
  }
  const parameters = isClassic ? needs.map((name) => (optional ? `${name} = 0` : name)) : ['cradle']
  const deps = needs.map((name) => (isClassic ? name : `read(cradle, '${name}')`))
  const rest = `(${parameters}) { return make([${deps}], ${isClassic ? 'undefined' : 'cradle'}) }`
  const source = kind === 'class' ? `class { constructor${rest} }` : `function ${rest}`
  return new Function('make', 'read', `return ${source}`)(make, read)
}

/** Puts each promise's value in its place, so that two traces can be compared. */
async function settle(value) {
  if (value instanceof Promise) return { promised: await value }
  if (typeof value !== 'object' || value === null) return value
  const entries = Object.entries(value).map(async ([key, each]) => [key, await settle(each)])
  const settled = Object.fromEntries(await Promise.all(entries))
  return Array.isArray(value) ? Object.values(settled) : settled
}
