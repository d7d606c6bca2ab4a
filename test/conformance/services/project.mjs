import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { librariesFolder } from '../harness/libraries.mjs'

export const ROOT = join(import.meta.dirname, '../../..')

/** A folder in which winddown and this set of libraries are installed. It goes after the suite. */
export function useProject() {
  const project = {}
  before(() => {
    project.folder = mkdtempSync(join(librariesFolder, '.samples-'))
    mkdirSync(join(project.folder, 'node_modules'))
    symlinkSync(ROOT, join(project.folder, 'node_modules/winddown'))
  })
  after(() => rmSync(project.folder, { recursive: true }))
  return project
}
