import { pathToFileURL } from 'node:url'
import { versionOf } from './libraries.mjs'

const files = JSON.parse(process.env.ENTRIES)
const modules = await Promise.all(files.map((file) => import(pathToFileURL(file))))

function titleOf({ name, library }) {
  return library ? `${name} (${library} ${versionOf(library)})` : name
}

/** The chosen entries, without those whose library is not in this set of versions. */
export const entries = modules
  .flatMap((module) => module.default)
  .filter(({ library }) => !library || versionOf(library))
  .map((entry) => ({ ...entry, title: titleOf(entry) }))
