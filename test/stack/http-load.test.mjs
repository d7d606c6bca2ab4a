import { itKeepsMemoryFlat, itLosesNothing } from '../adapters/http-load.mjs'

describe('HTTP adapters under the full load', function () {
  this.timeout(600_000)
  itLosesNothing(100)
  itKeepsMemoryFlat(1_000_000)
})
