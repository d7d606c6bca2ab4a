import { itKeepsMemoryFlat, itLosesNothing } from './http-load.mjs'

describe('HTTP adapters under load', () => {
  itLosesNothing(3)
  itKeepsMemoryFlat(20_000)
})
