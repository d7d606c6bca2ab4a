import * as awilix from 'awilix'
import { expect } from 'chai'
import fc from 'fast-check'
import * as winddown from 'winddown'
import { aProgram, interpret } from './programs.mjs'

const seed = Number(process.env.SEED ?? 14)
const numRuns = Number(process.env.RUNS ?? 1000)

describe('a random awilix program', () => {
  it('sees the same instances, lifetimes and errors on winddown', async function () {
    this.timeout(numRuns * 100)
    const seen = new Set()
    const sameTrace = async (program) => {
      const expected = await interpret(program, awilix)
      expect(await interpret(program, winddown)).to.deep.equal(expected)
      for (const { message, result } of expected) {
        seen.add(/Cyclic|shorter lifetime|disposed|a singleton|factory/.exec(message)?.[0])
        if (result?.failures?.length > 0) seen.add('disposer')
      }
    }
    await fc.assert(fc.asyncProperty(aProgram, sameTrace), { seed, numRuns })
    const errors = ['Cyclic', 'shorter lifetime', 'disposed', 'a singleton', 'factory', 'disposer']
    expect([...seen], 'the errors that the programs ran into').to.include.members(errors)
  })
})
