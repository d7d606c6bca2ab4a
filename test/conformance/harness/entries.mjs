import { pathToFileURL } from 'node:url'
import { versionOf } from './libraries.mjs'

const files = JSON.parse(process.env.ENTRIES)
const modules = await Promise.all(files.map((file) => import(pathToFileURL(file))))

function titleOf({ name, library }) {
  return library ? `${name} (${library} ${versionOf(library)})` : name
}

/** Those with one of these names, or all, without any whose library this set of versions lacks. */
export function entriesNamed(all, ...names) {
  return all
    .filter(({ name }) => names.length === 0 || names.includes(name))
    .filter(({ library }) => !library || versionOf(library))
    .map((entry) => ({ ...entry, title: titleOf(entry) }))
}

export const entries = entriesNamed(modules.flatMap((module) => module.default))
