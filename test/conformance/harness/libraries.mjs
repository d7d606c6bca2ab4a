// The libraries under test come from the group's `newest` or `oldest` folder, as run.mjs chose.
import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'

export const librariesFolder = process.env.LIBRARIES
if (!librariesFolder) throw new Error('Run this with `npm run test:conformance`.')

const manifest = join(librariesFolder, 'package.json')
const read = (path) => JSON.parse(readFileSync(path, 'utf8'))
const { dependencies } = read(manifest)

/** Nothing if this set of versions does not list the library. */
export function versionOf(library) {
  if (!(library in dependencies)) return undefined
  return read(join(librariesFolder, 'node_modules', library, 'package.json')).version
}

export const majorOf = (library) => Number.parseInt(versionOf(library))

/** `require`, for a listed library. Any other would come from the root, in the wrong version. */
export function load(specifier) {
  const [library] = specifier.match(/^(@[^/]+\/)?[^/]+/)
  if (!versionOf(library)) throw new Error(`${manifest} does not list ${library}.`)
  return createRequire(manifest)(specifier)
}
