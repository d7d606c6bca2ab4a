import { inspect } from 'node:util'
import { expect } from 'chai'

/** Checks a result of `stop()` against the scenario's usual statuses, or the entry's own. */
export function expectStatus(entry, key, { status, error }, usual = 'disposed') {
  const allowed = [entry.statuses?.[key] ?? usual].flat()
  expect(status, `status (error: ${inspect(error)})`).to.be.oneOf(allowed)
}

export function expectClean(subject, { status, error, cut }) {
  expect(status, `status (error: ${inspect(error)})`).to.equal('disposed')
  expect(cut, 'cut').to.eql([])
  expect(subject.warnings, 'warnings').to.eql([])
}
