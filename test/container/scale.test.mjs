import { expect } from 'chai'
import { createContainer } from 'winddown'
import { describeScopeLoad, heapMb } from './scope-load.mjs'

describe('100,000 components', function () {
  this.timeout(120_000)
  const SIZE = 100_000

  function build(size, needsOf, fields) {
    const closed = []
    const container = createContainer({ timeoutMs: 100_000 })
    for (let i = size - 1; i >= 0; i--) {
      const dependsOn = needsOf(i).map((need) => `c${need}`)
      const dispose = async () => closed.push(i)
      container.register(`c${i}`, { dependsOn, create: async () => ({}), dispose, ...fields })
    }
    return { container, closed }
  }

  const previous = (i) => (i > 0 ? [i - 1] : [])
  const shapes = { 'in one chain': [previous, SIZE], wide: [(i) => (i > 0 ? [0] : []), 2] }
  for (const [shape, [needsOf, levels]] of Object.entries(shapes)) {
    it(`start and close ${shape}, in memory that grows with their number`, async () => {
      const heapPerComponent = async (size) => {
        const before = await heapMb()
        const { container, closed } = build(size, needsOf)
        await container.start()
        await container.dispose()
        const grown = (await heapMb()) - before
        expect(closed).to.deep.equal([...Array(size).keys()].reverse())
        return [grown / size, container.report.components.at(-1).level + 1]
      }
      const [small] = await heapPerComponent(SIZE / 10)
      const [large, levelCount] = await heapPerComponent(SIZE)
      expect(levelCount).to.equal(levels)
      expect(large).to.be.below(small * 2)
    })
  }

  it('resolve synchronously down one chain', () => {
    const { container } = build(SIZE, previous, { create: (deps) => Object.keys(deps) })
    expect(container.resolve(`c${SIZE - 1}`)).to.deep.equal([`c${SIZE - 2}`])
  })
})

describeScopeLoad(50_000)
