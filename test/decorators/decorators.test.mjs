import { execFile } from 'node:child_process'
import { mkdir, mkdtemp, rm, symlink, writeFile } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect } from 'chai'
import { build, transform } from 'esbuild'
import { asValue, createContainer } from 'winddown'
import { Component, Inject, OnCheck, OnDispose, OnRun, OnStart } from 'winddown/decorators'

const root = join(import.meta.dirname, '../..')
const fixtures = join(import.meta.dirname, 'fixtures')
const standard = join(fixtures, 'standard')
const require = createRequire(import.meta.url)
const node = (...args) => promisify(execFile)(process.execPath, args, { cwd: root })
const tsc = (...args) => node('node_modules/typescript/bin/tsc', '-p', fixtures, ...args)

const COMPILERS = {
  'tsc with metadata': (outDir) => tsc('--outDir', outDir, '--emitDecoratorMetadata'),
  'tsc without metadata': (outDir) => tsc('--outDir', outDir),
  esbuild: (outdir) => build({ entryPoints: [join(fixtures, '*.ts')], outdir, format: 'cjs' }),
}

describe('winddown/decorators', () => {
  let scratch, log, container

  before(async () => {
    scratch = await mkdtemp(join(tmpdir(), 'winddown-decorators-'))
    await mkdir(join(scratch, 'node_modules'))
    await symlink(root, join(scratch, 'node_modules/winddown'), 'junction')
  })
  after(() => rm(scratch, { recursive: true }))
  beforeEach(() => {
    log = []
    container = createContainer().register('log', asValue(log))
  })

  function expectRefused(target, message) {
    expect(() => container.register(target))
      .to.throw(message)
      .with.property('code', 'INVALID_DEFINITION')
  }

  for (const [compiler, compile] of Object.entries(COMPILERS)) {
    describe(`compiled by ${compiler}`, () => {
      let app

      before(async () => {
        await compile(join(scratch, compiler))
        const modules = ['injected', 'typed', 'hen', 'egg']
        app = Object.assign({}, ...modules.map((name) => require(join(scratch, compiler, name))))
      })

      it("runs a base class's hooks first at start and last at dispose, each once", async () => {
        await container.register(app.Orders).register(app.Db).start()
        expect(container.cradle.orders.db).to.equal(container.cradle.db)
        expect(container.plan()).to.deep.equal([['orders'], ['db']])
        await container.dispose({ reason: 'deploy' })
        expect(log).to.deep.equal([
          'connect, stopping: false',
          'migrate',
          'warm orders',
          'subscribe',
          'unsubscribe',
          'flush',
          'release',
          'close on deploy',
        ])
      })

      it("calls an undecorated override, and none of a sibling class's hooks", async () => {
        await container.register({ users: app.Users, db: app.Db }).start()
        expect(container.cradle.users).to.include({ table: 'users', db: container.cradle.db })
        await container.dispose()
        expect(log.slice(1, -1)).to.deep.equal(['migrate', 'warm', 'release users'])
      })

      it("keeps a base class's parameters from a subclass with a constructor of its own", () => {
        expect(container.register(app.Audit).resolve('audit').size).to.equal(10)
      })

      it('builds a subclass of EventEmitter, which has nothing to close', () => {
        expect(container.register(app.Bus).resolve('bus')).to.be.instanceOf(app.Bus)
        expect(container.plan()).to.deep.equal([])
      })

      it('takes symbols and options, and leaves defaults alone', () => {
        container.register(app.Timer).register(app.CLOCK, asValue(Date))
        const timer = container.createScope().resolve('timer')
        expect({ ...timer }).to.deep.equal({ clock: Date, unit: 'ms', again: Date, rest: [] })
        expect(container.createScope().resolve('timer')).not.to.equal(timer)
      })

      it('lets @Inject win over the type, and register() over the name', () => {
        container.register(app.Reports).register('replica', app.Db)
        expect(container.cradle.reports.db).to.equal(container.cradle.replica)
        expect(container.hasRegistration('db')).to.equal(false)
      })

      it('refuses to guess at the constructor of an undecorated base', () => {
        expectRefused(
          app.ExtendsPlain,
          /parameter 1 of Plain's constructor. Plain has no decorator/,
        )
      })

      if (compiler !== 'tsc with metadata') {
        it('asks for @Inject, and says why', () => {
          expectRefused(app.Checkout, /'checkout'.* parameter 1 .*emitted no types.*@Inject/)
          expectRefused(app.ExpressCheckout, /'express'.* of _?Checkout's constructor/)
        })
        return
      }

      it('wires a parameter by its type, in an inherited constructor too', () => {
        container.register(app.Checkout).register(app.ExpressCheckout)
        const { db, orders, checkout, express } = container
          .register(app.Orders)
          .register(app.Db).cradle
        expect(checkout).to.include({ db, orders, log })
        expect(express).to.include({ db, orders, log })
      })

      it('wires by name, so that a replacement is what gets injected', () => {
        container.register(app.Checkout).register(app.Orders).register(app.Db)
        container.register('db', { value: 'fake' })
        expect(container.cradle.checkout.db).to.equal('fake')
      })

      it('says why a type does not lead to a component', () => {
        expectRefused(app.NeedsInterface, /Its type is an interface/)
        expectRefused(app.NeedsPlainClass, /Its type, Replica, has no @Component/)
      })

      it('names a circular import, which @Inject gets round', () => {
        expectRefused(app.Nest, /'nest'.*circular import/)
        container.register(app.Coop).register(app.Hen).register(app.Egg)
        expect(container.cradle.coop.hen.egg).to.be.instanceOf(app.Egg)
      })
    })
  }

  const STANDARD_COMPILERS = {
    tsc: (outDir) => node('node_modules/typescript/bin/tsc', '-p', standard, '--outDir', outDir),
    esbuild: (outdir) =>
      build({ entryPoints: [join(standard, '*.ts')], outdir, format: 'cjs', target: 'node20' }),
  }
  for (const [compiler, compile] of Object.entries(STANDARD_COMPILERS)) {
    describe(`compiled as standard decorators by ${compiler}`, () => {
      let app

      before(async () => {
        await compile(join(scratch, `standard ${compiler}`))
        app = require(join(scratch, `standard ${compiler}`, 'shop'))
      })

      it('passes dependsOn in order, and calls inherited, wrapped and private hooks', async () => {
        await container.register(app.Clock).register(app.Db).register(app.Orders).start()
        const { orders, db, clock } = container.cradle
        expect(orders).to.include({ db, clock })
        await container.dispose({ reason: 'deploy' })
        expect(log).to.deep.equal([
          'open db',
          'migrate',
          'wrapped',
          'flush deploy',
          'unlock',
          'close',
        ])
      })

      it('refuses a constructor that takes more than dependsOn names', () => {
        expectRefused(app.Forgetful, 'takes 2 parameters, but its dependsOn has 1 name')
      })
    })
  }

  const misuses = {
    'class A { @OnStart() static open() {} }': 'belongs on an instance method',
    "class A { @Component('a') open() {} }": 'belongs on a class',
    "class A { @Inject('b') b }": "List the names in @Component's dependsOn",
  }
  for (const [index, [use, message]] of Object.entries(misuses).entries()) {
    it(`refuses the standard ${use}`, async () => {
      const source = `import { Component, Inject, OnStart } from 'winddown/decorators'; ${use}`
      const { code } = await transform(source, { loader: 'ts', format: 'cjs', target: 'node20' })
      await writeFile(join(scratch, `misuse${index}.js`), code)
      expect(() => require(join(scratch, `misuse${index}`))).to.throw(message)
    })
  }

  describe('applied by hand', () => {
    it('runs @OnRun and @OnCheck with the options for them, and refuses two of one', async () => {
      class Relay {
        relay({ signal }) {
          log.push(`relay, aborted: ${signal.aborted}`)
        }
        isUp() {
          return false
        }
      }
      const mark = (decorator, key) =>
        decorator()(Relay.prototype, key, Object.getOwnPropertyDescriptor(Relay.prototype, key))
      mark(OnRun, 'relay')
      mark(OnCheck, 'isUp')
      Component('relay', { everyMs: 60_000, retry: true, critical: true })(Relay)
      await container.register(Relay).start()
      expect([log, (await container.health()).ready]).to.deep.equal([
        ['relay, aborted: false'],
        false,
      ])
      await container.dispose()
      mark(OnRun, 'isUp')
      expectRefused(Relay, 'more than one @OnRun()')
    })

    function decorate(target, decorator, options) {
      for (const key of Object.getOwnPropertyNames(target.prototype).slice(1)) {
        Reflect.decorate(
          [decorator()],
          target.prototype,
          key,
          Object.getOwnPropertyDescriptor(target.prototype, key),
        )
      }
      Component('part', options)(target)
      return target
    }

    async function failureOf(...errors) {
      const fail = () => {
        log.push('called')
        if (errors.length > 0) throw errors.shift()
      }
      class Part {
        first() {
          fail()
        }
        async second() {
          fail()
        }
        third() {
          fail()
        }
      }
      await container.register(decorate(Part, OnDispose)).start()
      await container.dispose().catch(() => {})
      expect(log).to.have.length(3)
      return container.report.components[0].error
    }

    it('runs the other @OnDispose methods after one throws, and reports its error', async () => {
      const error = new Error('one')
      expect(await failureOf(error)).to.equal(error)
    })

    it('reports every error if several throw', async () => {
      const errors = [new Error('one'), new Error('two')]
      expect((await failureOf(...errors)).errors).to.deep.equal(errors)
    })

    it('begins no further @OnStart method once start-up is cut short', async () => {
      class Part {
        async first() {
          await new Promise(setImmediate)
          void container.dispose()
        }
        second() {
          log.push('second')
        }
      }
      const error = await container
        .register(decorate(Part, OnStart))
        .start()
        .catch((e) => e)
      expect(error.code).to.equal('START_INTERRUPTED')
      expect(container.report.ok).to.equal(true)
      expect(log).to.deep.equal([])
    })

    it('orders by the dependsOn option, and falls back on Symbol.dispose', async () => {
      class Part {
        [Symbol.dispose]() {
          log.push('part')
        }
      }
      container.register('db', { value: 1, dispose: () => log.push('db') })
      await container.register(decorate(Part, OnStart, { dependsOn: ['db'] })).start()
      expect(container.plan()).to.deep.equal([['part'], ['db']])
      await container.dispose()
      expect(log).to.deep.equal(['part', 'db'])
    })

    it('refuses a decorator in the wrong place or form', () => {
      class Part {}
      const method = { value() {} }
      expect(() => Component(Part)).to.throw("takes a name, as in @Component('db')")
      expect(() => Component('a', { dispose() {} })).to.throw("unknown field 'dispose'")
      expect(() => Component('a', { dependsOn: 'db' })).to.throw('an array of names')
      expect(() => Component('a')(Part.prototype, 'run', method)).to.throw('belongs on a class')
      expect(() => Inject(undefined)).to.throw('takes a name')
      expect(() => Inject('db')(Part.prototype, 'db')).to.throw('on a constructor parameter')
      expect(() => OnStart(Part.prototype, 'run', method)).to.throw('Write @OnStart()')
      expect(() => OnStart()(Part, 'run', method)).to.throw('on an instance method')
      expect(() => OnDispose()(Part.prototype, 'field')).to.throw('on an instance method')
    })

    it('does not take a subclass for the component that it extends', () => {
      class Sub extends decorate(class {}, OnStart) {}
      expectRefused(Sub, '@Component')
    })
  })

  it('is the only entry that loads reflect-metadata', async () => {
    const probe = (entry) => node('-p', `require('${entry}'), typeof Reflect.metadata`)
    expect((await probe('winddown')).stdout).to.equal('undefined\n')
    expect((await probe('winddown/decorators')).stdout).to.equal('function\n')
  })
})
