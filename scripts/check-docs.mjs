// Compiles the ```ts and ```js blocks of README.md and docs/*.md, and follows their relative links.
// Usage: node scripts/check-docs.mjs [page...]
import { spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync } from 'node:fs'
import { rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join, relative, resolve } from 'node:path'

const ROOT = resolve(import.meta.dirname, '..')
const TSC = join(ROOT, 'node_modules/typescript/bin/tsc')
const CONFORMANCE = join(ROOT, 'test/conformance')
const FENCED = /^ *(?<fence>`{3,})(?<language>\w*).*\n(?<code>[^]*?)^ *\k<fence>$/gm
const LINK = /\]\(([^)\s]+)[^)]*\)|^\[[^\]]+\]: +(\S+)|\b(?:src|href)="([^"]+)"/gm

const COMPILER_OPTIONS = {
  strict: true,
  target: 'es2023',
  lib: ['es2023', 'esnext.disposable'],
  module: 'node20',
  types: ['node'],
  experimentalDecorators: true,
  emitDecoratorMetadata: true,
  skipLibCheck: true,
  noEmit: true,
}

/** JavaScript has no annotations, and may import a package that has no types. */
const LANGUAGES = {
  ts: { names: ['ts', 'typescript'], options: {} },
  js: { names: ['js', 'javascript'], options: { checkJs: true, noImplicitAny: false } },
}

const lineAt = (text, index) => text.slice(0, index).split('\n').length
const blank = (text) => text.replace(/.+/g, '')
const proseOf = (page) => readFileSync(page, 'utf8').replace(FENCED, blank)

function samplesOf(page, extension) {
  const text = readFileSync(page, 'utf8')
  return [...text.matchAll(FENCED)]
    .filter(({ groups }) => LANGUAGES[extension].names.includes(groups.language))
    .map(({ groups, index }) => ({ page, code: groups.code, fenceLine: lineAt(text, index) }))
}

/** The libraries that the conformance suite installs and the root does not, by name. */
function conformanceLibraries() {
  const libraries = new Map()
  for (const group of readdirSync(CONFORMANCE)) {
    const folder = join(CONFORMANCE, group, 'newest')
    if (!existsSync(join(folder, 'package.json'))) continue
    const { dependencies, devDependencies } = JSON.parse(readFileSync(join(folder, 'package.json')))
    for (const name of Object.keys({ ...dependencies, ...devDependencies })) {
      if (!existsSync(join(ROOT, 'node_modules', name))) libraries.set(name, folder)
    }
  }
  return libraries
}

function linkLibraries(cwd) {
  for (const [name, folder] of libraries) {
    const link = join(cwd, 'node_modules', name)
    mkdirSync(dirname(link), { recursive: true })
    symlinkSync(join(folder, 'node_modules', name), link, 'junction')
  }
}

function withInstallHints(errors) {
  return errors.replace(/Cannot find module '((?:@[^/]+\/)?[^/']+).*/g, (error, name) => {
    const folder = libraries.get(name)
    return folder ? `${error} Run: npm ci --prefix ${relative('.', folder)}` : error
  })
}

function compile({ extension, samples }) {
  if (samples.length === 0) return []
  // Inside the package, where `winddown` and the development dependencies resolve.
  const cwd = mkdtempSync(join(ROOT, '.samples-'))
  try {
    linkLibraries(cwd)
    samples.forEach(({ code }, index) => {
      const format = code.includes('module.exports') ? 'c' : 'm'
      writeFileSync(join(cwd, `${index}.${format}${extension}`), code)
    })
    const compilerOptions = { ...COMPILER_OPTIONS, ...LANGUAGES[extension].options }
    writeFileSync(join(cwd, 'tsconfig.json'), JSON.stringify({ compilerOptions }))
    const tsc = spawnSync(process.execPath, [TSC, '--pretty', 'false'], { cwd, encoding: 'utf8' })
    if (tsc.status === 0) return []
    const located = tsc.stdout.replace(/^(\d+)\.\w+\((\d+),(\d+)\)/gm, (_, index, line, column) => {
      const { page, fenceLine } = samples[index]
      return `${page}:${fenceLine + Number(line)}:${column}`
    })
    return [(withInstallHints(located) + tsc.stderr).trimEnd()]
  } finally {
    rmSync(cwd, { recursive: true })
  }
}

/** As GitHub makes them: a heading that comes again gets a number. */
function anchorsOf(page) {
  const anchors = new Set()
  for (const [, heading] of proseOf(page).matchAll(/^#+ +(.+)/gm)) {
    const slug = heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-')
    let anchor = slug
    for (let repeat = 1; anchors.has(anchor); repeat++) anchor = `${slug}-${repeat}`
    anchors.add(anchor)
  }
  return anchors
}

function leadsSomewhere(page, link) {
  if (URL.canParse(link)) return true
  const [path, anchor] = link.split('#').map(decodeURIComponent)
  const target = path ? join(dirname(page), path) : page
  return existsSync(target) && (!anchor || !target.endsWith('.md') || anchorsOf(target).has(anchor))
}

function brokenLinksOf(page) {
  const prose = proseOf(page).replace(/`.+?`/g, '')
  return [...prose.matchAll(LINK)]
    .map((match) => ({ link: match.slice(1).find(Boolean), line: lineAt(prose, match.index) }))
    .filter(({ link }) => !leadsSomewhere(page, link))
    .map(({ link, line }) => `${page}:${line}: broken link: ${link}`)
}

function manual() {
  const pagesIn = (folder) =>
    readdirSync(folder)
      .filter((name) => name.endsWith('.md'))
      .map((name) => relative('.', join(folder, name)))
  return [ROOT, join(ROOT, 'docs')].flatMap(pagesIn)
}

const libraries = conformanceLibraries()
const pages = process.argv.length > 2 ? process.argv.slice(2) : manual()
const batches = Object.keys(LANGUAGES).map((extension) => ({
  extension,
  samples: pages.flatMap((page) => samplesOf(page, extension)),
}))
const problems = [...batches.flatMap(compile), ...pages.flatMap(brokenLinksOf)]
if (problems.length > 0) {
  console.error(problems.join('\n'))
  process.exitCode = 1
} else {
  const total = batches.flatMap(({ samples }) => samples).length
  console.log(`${total} samples compile, and the links of ${pages.length} pages hold.`)
}
