import { expectEveryOrderStored, expectForcedAfterCrash } from './background-support.mjs'

// test/stack has every combination.
describe('work after the reply, in a real process', () => {
  for (const row of [
    ['http', 'gracefulShutdown', 'timer'],
    ['fastify', 'registerGracefulShutdown', 'tracked'],
  ]) {
    it(`is all stored (${row.join(', ')})`, () => expectEveryOrderStored(...row))
  }

  it('is cut off after a crash', () => expectForcedAfterCrash('fastify', 'run'))
})
