import { expect } from 'chai'
import { adapters, asFunction, asValue, createContainer, WinddownError } from 'winddown'
import { rejection, thrown } from '../support/parts.mjs'

function expectMistake(error, code, text) {
  expect(error).to.be.instanceOf(WinddownError).and.include({ code })
  expect(error.message).to.include(text)
}

describe('mistakes', () => {
  const create = () => expect.fail('a side effect came first')

  describe('in a definition', () => {
    const cases = [
      [
        { create, dispsoe() {} },
        'UNKNOWN_FIELD',
        "'a': unknown field 'dispsoe'. Did you mean 'dispose'?",
      ],
      [{ create, zzzzzz: 1 }, 'UNKNOWN_FIELD', "Known: 'create', 'value'"],
      [{ create, value: 1 }, 'INVALID_DEFINITION', "'a' has both create and value"],
      [{ dispose() {} }, 'INVALID_DEFINITION', "'a' has neither create nor value"],
      [undefined, 'INVALID_DEFINITION', "'a' is undefined"],
      [new Map(), 'INVALID_DEFINITION', 'Pass { value: instance }'],
      [class Plain {}, 'INVALID_DEFINITION', 'an awilix resolver'],
      [{ create, dispose: 'close' }, 'INVALID_FIELD', "dispose must be a function, got 'close'"],
      [{ create, dependsOn: 'db' }, 'INVALID_FIELD', 'dependsOn must be an array of names'],
      [{ create, stage: 'db' }, 'INVALID_FIELD', "stage must be one of 'server'"],
      [{ create, lazy: 1 }, 'INVALID_FIELD', 'lazy must be true or false'],
      [{ create, adapter: adapters.http }, 'INVALID_FIELD', 'call the function'],
      [{ create, adapter: {} }, 'INVALID_FIELD', 'a stage and attach()'],
      [{ value: {}, adapter: { stage: 'cache', attach() {} } }, 'INVALID_FIELD', '{ dispose }'],
      [{ value: {}, adapter: adapters.pg() }, 'MISSING_METHOD', "'a' has no end()"],
      [
        { create, lifetime: 'transient', dispose() {} },
        'TRANSIENT_HOOK',
        'its dispose would never',
      ],
      [{ create, everyMs: 5 }, 'INVALID_DEFINITION', 'has everyMs, but no run'],
      [{ run() {}, lifetime: 'scoped' }, 'INVALID_DEFINITION', 'only a singleton can have run'],
      [{ run() {}, lifetime: 'transient' }, 'INVALID_DEFINITION', 'is transient, but only a'],
      [{ create, critical: true }, 'INVALID_DEFINITION', 'has nothing that could fail'],
      [{ create, check: true }, 'INVALID_FIELD', 'check must be a function, or false'],
      [{ create, retry: 3 }, 'INVALID_FIELD', 'retry must be true, or { attempts, delayMs }'],
      [{ create, retry: { attempts: 0 } }, 'INVALID_FIELD', 'attempts must be a whole number'],
      [{ create, retry: { delay: 5 } }, 'UNKNOWN_FIELD', "Did you mean 'delayMs'?"],
      ...['5s', -1, NaN, Infinity, 2 ** 31].map((timeoutMs) => [
        { create, timeoutMs },
        'INVALID_DURATION',
        'timeoutMs must be a number of milliseconds',
      ]),
    ]
    for (const [definition, code, text] of cases) {
      it(`${code}: ${text}`, () => {
        const container = createContainer()
        expectMistake(
          thrown(() => container.register('a', definition)),
          code,
          text,
        )
      })
    }
  })

  describe('in a call', () => {
    const cases = [
      [() => createContainer({ timeout: 5 }), 'UNKNOWN_FIELD', "Did you mean 'timeoutMs'?"],
      [() => createContainer(5000), 'INVALID_FIELD', 'expected an object, got 5000'],
      [() => createContainer({ logger: true }), 'INVALID_FIELD', 'logger must be false, or'],
      [() => createContainer({ timeoutMs: '5' }), 'INVALID_DURATION', "got '5'"],
      [() => createContainer({ startTimeoutMs: -1 }), 'INVALID_DURATION', 'or Infinity'],
      [() => createContainer({ timeoutMs: 0 }), 'INVALID_DURATION', 'leaves no time'],
      [() => createContainer({ reserveMs: 30_000 }), 'INVALID_DURATION', 'leaves no time'],
      [() => createContainer({ drainDelayMs: 27_000 }), 'INVALID_DURATION', 'leaves no time'],
      [() => createContainer().register(7), 'INVALID_DEFINITION', 'It got 7'],
      [() => createContainer().register('toJSON', asValue(1)), 'RESERVED_NAME', "'toJSON'"],
      [() => createContainer().register('then', { value: 1 }), 'RESERVED_NAME', "'then'"],
      [
        () => createContainer().createScope().register('a', { create, lifetime: 'singleton' }),
        'INVALID_DEFINITION',
        'Register it on the container',
      ],
    ]
    for (const [action, code, text] of cases) {
      it(`${code}: ${text}`, () => expectMistake(thrown(action), code, text))
    }

    it('an option of dispose() rejects', async () => {
      const { dispose } = createContainer()
      expectMistake(await rejection(dispose({ raeson: '' })), 'UNKNOWN_FIELD', "mean 'reason'?")
      expectMistake(await rejection(dispose({ reason: 1 })), 'INVALID_FIELD', 'must be a string')
    })

    it('CLOSED: a definition that comes after the end', async () => {
      const container = createContainer()
      await container.dispose()
      const error = thrown(() => container.register('a', { value: 1 }))
      expectMistake(error, 'CLOSED', 'would never be closed')
    })

    it('UNKNOWN_DEPENDENCY: a name given to start()', async () => {
      const container = createContainer()
      expectMistake(await rejection(container.start('a')), 'UNKNOWN_DEPENDENCY', 'Register it')
    })
  })

  describe('in the graph', () => {
    const needs = (...dependsOn) => ({ create, dependsOn })
    const scoped = { create, lifetime: 'scoped' }
    const transient = (...names) => ({ ...needs(...names), lifetime: 'transient' })
    const cases = [
      [
        { a: needs('prsima'), prisma: needs() },
        'UNKNOWN_DEPENDENCY',
        "'a' depends on 'prsima', which is not registered. Did you mean 'prisma'?",
      ],
      [{ a: { create, closesBefore: ['zzz'] } }, 'UNKNOWN_DEPENDENCY', "Known: 'first', 'a'"],
      [{ a: needs('t'), t: transient('gone') }, 'UNKNOWN_DEPENDENCY', "'t' depends on 'gone'"],
      [{ a: needs('b'), b: needs('c'), c: needs('b') }, 'CYCLE', 'b -> c -> b'],
      [{ a: needs('a') }, 'CYCLE', 'a -> a'],
      [{ a: transient('b'), b: transient('a') }, 'CYCLE', 'a -> b -> a'],
      [{ a: needs('tx'), tx: scoped }, 'LIFETIME_MISMATCH', "'a' would outlive 'tx'"],
      [{ a: needs('t'), t: transient('tx'), tx: scoped }, 'LIFETIME_MISMATCH', "outlive 'tx'"],
      [{ a: needs('tx'), tx: asFunction(create).scoped() }, 'LIFETIME_MISMATCH', 'is scoped'],
      [{ a: needs('t'), t: transient() }, 'LIFETIME_MISMATCH', 'is transient', { strict: true }],
    ]
    for (const [graph, code, text, options] of cases) {
      it(`${code}: ${text}`, async () => {
        const container = createContainer(options).register({ first: needs(), ...graph })
        expectMistake(await rejection(container.start('first')), code, text)
        expectMistake(thrown(container.plan), code, text)
        expectMistake(await rejection(container.resolveAsync('a')), code, text)
        expectMistake(
          thrown(() => container.resolve('a')),
          code,
          text,
        )
        expect(container.state).to.equal('idle')
      })
    }

    it('do not keep a value from being closed', async () => {
      const closed = []
      const value = (name, need) => ({
        value: name,
        dependsOn: [need],
        dispose: (n) => closed.push(n),
      })
      await createContainer()
        .register({ a: value('a', 'b'), b: value('b', 'a'), c: value('c', 'gone') })
        .dispose()
      expect(closed).to.have.members(['a', 'b', 'c'])
    })

    it('CYCLE: a create that resolves itself runs once', async () => {
      let runs = 0
      const container = createContainer().register('a', {
        create: () => (runs++, container.resolve('a')),
      })
      expectMistake((await rejection(container.start())).cause, 'CYCLE', 'a -> a')
      expect(runs).to.equal(1)
    })

    for (const method of ['resolve', 'resolveAsync']) {
      it(`CYCLE: through a create that calls ${method}`, async () => {
        const container = createContainer().register({
          a: { create: () => container[method]('b') },
          b: { ...needs('a'), lazy: true },
        })
        expectMistake((await rejection(container.start())).cause, 'CYCLE', 'a -> b -> a')
      })
    }

    it('are not compared letter by letter with a very long name', async () => {
      const name = 'x'.repeat(1_000_000)
      const container = createContainer().register({ [`${name}a`]: needs(`${name}b`) })
      expectMistake(await rejection(container.start()), 'UNKNOWN_DEPENDENCY', 'Known:')
    })

    it('shorten a long path, and keep a name on one line', async () => {
      const container = createContainer()
      const name = (i) => `c\n${i % 1000}`
      for (let i = 0; i < 1000; i++) container.register(name(i), needs(name(i + 1)))
      const { message } = await rejection(container.start())
      expect(message).to.include('c\\n7 -> (985 more) -> c\\n993').and.not.include('\n')
    })
  })
})
