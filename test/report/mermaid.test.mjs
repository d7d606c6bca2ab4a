import { expect } from 'chai'
import { createContainer, toMermaid } from 'winddown'

const part = (...dependsOn) => ({ dependsOn, create: () => expect.fail('built'), dispose() {} })

describe('toMermaid', () => {
  it('groups what closes by level, and draws the rest outside', () => {
    const container = createContainer().register({
      api: part('repo', 'db'),
      repo: { dependsOn: ['db'], create() {} },
      db: part(),
    })
    expect(toMermaid(container).split('\n')).to.eql([
      'flowchart TB',
      '  subgraph level0 ["level 0"]',
      '    c0["api"]',
      '  end',
      '  subgraph level1 ["level 1"]',
      '    c1["db"]',
      '  end',
      '  c2(["repo"])',
      '  c0 --> c2',
      '  c0 --> c1',
      '  c2 --> c1',
      '  c0 ~~~ c1',
    ])
  })

  for (const [name, label] of [
    ['a"] --> b', 'a#34;#93;#32;#45;#45;#62;#32;b'],
    ['direction LR', 'direction#32;LR'],
    ['<b>`x`', '#60;b#62;#96;x#96;'],
    ['%%{init}#1;\n', '#37;#37;#123;init#125;#35;1#59;#92;n'],
    ['données', 'données'],
    ['', '#160;'],
  ]) {
    it(`keeps ${JSON.stringify(name)} as text`, () => {
      expect(toMermaid(createContainer().register(name, part()))).to.include(`c0["${label}"]\n`)
    })
  }
})
