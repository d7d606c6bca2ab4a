import { execFile } from 'node:child_process'
import { cp, mkdir, mkdtemp, readFile, rm, symlink, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect } from 'chai'

const root = join(import.meta.dirname, '../..')

/** What the compiler prints, which is nothing if the project is sound. */
function compile(compiler, project, ...flags) {
  const args = [join(root, 'node_modules', compiler, 'bin/tsc'), '-p', project, ...flags]
  return new Promise((resolve) => {
    execFile(process.execPath, [...args, '--pretty', 'false'], (error, stdout) =>
      resolve(stdout || (error?.message ?? '')),
    )
  })
}

/** Each line's messages, by its number. */
function byLine(output) {
  const messages = new Map()
  for (const message of output.split(/^(?=\S)/m)) {
    const line = Number(/\((\d+),\d+\)/.exec(message)[1])
    messages.set(line, (messages.get(line) ?? '') + message)
  }
  return messages
}

function chainOf(length) {
  const links = Array.from({ length: length - 1 }, (_, i) => {
    const create = `async ({ c${i} }) => ({ depth: c${i}.depth + 1, only${i + 1}: true })`
    return `.register('c${i + 1}', { dependsOn: ['c${i}'], create: ${create}, dispose: (c) => c.depth })`
  })
  return `import { createContainer, type AwilixContainer } from 'winddown'
    export const container = createContainer().register('c0', { value: { depth: 0 } })
    ${links.join('\n')}
    export const last: boolean = container.cradle.c${length - 1}.only${length - 1}
    // @ts-expect-error
    container.cradle.c${length - 1}.only1
    export const plain: AwilixContainer = container`
}

describe('the published types', function () {
  this.timeout(180_000)
  let consumer

  // A project with the package installed in it, and no @types but Node's.
  before(async () => {
    consumer = await mkdtemp(join(tmpdir(), 'winddown-types-'))
    const modules = join(consumer, 'node_modules')
    await mkdir(join(modules, '@types'), { recursive: true })
    for (const part of ['dist', 'package.json']) {
      await cp(join(root, part), join(modules, 'winddown', part), { recursive: true })
    }
    for (const name of ['awilix', 'reflect-metadata', '@types/node']) {
      await symlink(join(root, 'node_modules', name), join(modules, name), 'junction')
    }
  })
  after(() => rm(consumer, { recursive: true }))

  async function compileAsConsumer(compiler, files, options) {
    const compilerOptions = { strict: true, types: ['node'], outDir: 'out', ...options }
    const config = JSON.stringify({ compilerOptions, files: Object.keys(files) })
    for (const [name, text] of Object.entries({ ...files, 'tsconfig.json': config })) {
      await writeFile(join(consumer, name), text)
    }
    return compile(compiler, consumer)
  }

  for (const compiler of ['typescript', 'typescript-5']) {
    describe(`on ${compiler}`, () => {
      it('accept what is right, and infer its types', async () => {
        expect(await compile(compiler, import.meta.dirname)).to.equal('')
      })

      it('refuse each mistake on its own line, in words that name it', async () => {
        const project = join(import.meta.dirname, 'mistakes')
        const source = await readFile(join(project, 'mistakes.ts'), 'utf8')
        const expected = source.split('\n').flatMap((text, index) => {
          const quote = /^\s*\/\/! (.*)/.exec(text)?.[1]
          return quote ? [{ line: index + 2, quote }] : []
        })
        const messages = byLine(await compile(compiler, project))
        expect([...messages.keys()]).to.deep.equal(expected.map(({ line }) => line))
        for (const { line, quote } of expected) expect(messages.get(line)).to.include(quote)
      })

      it('follow a chain of 200, and write its declaration', async () => {
        const options = { module: 'nodenext', skipLibCheck: true, declaration: true }
        const files = { 'chain.ts': chainOf(200) }
        expect(await compileAsConsumer(compiler, files, options)).to.equal('')
      })

      it('need neither skipLibCheck nor a recent lib, in either module system', async () => {
        const source = `import { createContainer, define, ShutdownError } from 'winddown'
          export { Component, Inject, OnDispose, OnStart } from 'winddown/decorators'
          export const part = define({ value: 1 })
          export const container = createContainer().register('one', part).register({ part })
          export const errors = (error: ShutdownError): unknown[] => error.errors`
        const options = { module: 'node16', target: 'es2020', lib: ['es2020'], declaration: true }
        const files = { 'a.cts': source, 'b.mts': source }
        expect(await compileAsConsumer(compiler, files, options)).to.equal('')
      })
    })
  }
})
