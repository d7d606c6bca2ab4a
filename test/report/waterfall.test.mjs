import { expect } from 'chai'
import { createContainer, formatReport } from 'winddown'
import { never, sleep, useFakeProcess } from '../process/support.mjs'

const closed = (name, level, durationMs) => ({ name, level, status: 'disposed', durationMs })
const failed = (name, error) => ({ ...closed(name, 0, 1), status: 'failed', error })
const format = (components, rest) =>
  formatReport({ ok: true, reason: 'SIGTERM', durationMs: 1000, components, ...rest })

describe('formatReport', () => {
  const fake = useFakeProcess()

  it('lays waits and levels end to end, and marks what set the total', () => {
    const components = [closed('api', 0, 400), closed('admin', 0, 100), closed('db', 1, 0)]
    const waits = [
      { for: 'drain delay', beforeLevel: 0, durationMs: 500 },
      { for: 'main', beforeLevel: 1, durationMs: 100 },
    ]
    expect(format(components, { waits }).split('\n')).to.eql([
      'Shutdown (SIGTERM): clean, 3 components in 1.0 s',
      'level  component    status       time',
      `       drain delay  waited     500 ms * ${'█'.repeat(20)}`,
      `    0  api          disposed   400 ms * ${' '.repeat(20)}${'█'.repeat(16)}`,
      `    0  admin        disposed   100 ms   ${' '.repeat(20)}${'░'.repeat(4)}`,
      `       main         waited     100 ms * ${' '.repeat(36)}${'█'.repeat(4)}`,
      `    1  db           disposed     0 ms   ${' '.repeat(39)}|`,
      '* set the total',
    ])
  })

  it('is one line when there was nothing to close', () => {
    expect(format([], { durationMs: 0 })).to.equal(
      'Shutdown (SIGTERM): clean, 0 components in 0 ms',
    )
  })

  it('prints errors with their stacks, and the same after a JSON round trip', async () => {
    const error = new Error('outer', { cause: new RangeError('inner') })
    const container = createContainer({ timeoutMs: 1000 }).register({
      a: { value: 1, dispose: () => sleep(10).then(() => Promise.reject(error)) },
      b: { value: 2, dispose: never },
    })
    void container.track(never())
    container.dispose().catch(() => {})
    await fake.clock.tickAsync(1000)
    const text = formatReport(container.report)
    expect(text).to.match(/a \(failed\):\n {2}Error: outer\n +at .*waterfall\.test/)
    expect(text).to.include('Caused by: RangeError: inner').and.include('b (timed-out)')
    expect(text).to.include('1 tracked promise (gave up)')
    expect(formatReport(JSON.parse(JSON.stringify(container.report)))).to.equal(text)
  })

  it('prints whatever was thrown, but not the data that an error carries', () => {
    const loop = Object.assign(new Error('loop'), { headers: 'secret', stack: 'elsewhere' })
    loop.cause = loop
    const many = new AggregateError([new Error('refused')], '')
    const thrown = ['text', undefined, { message: 'bare' }, loop, many]
    const text = format(thrown.map((error) => failed('a', error)))
    for (const part of ["'text'", 'undefined', 'bare', 'Error: loop', 'Error: refused']) {
      expect(text).to.include(part)
    }
    expect(text).to.not.include('secret')
  })

  it('keeps any name inside its column, and as text', () => {
    const names = ['x'.repeat(200), 'a\nb\u001b[2J', '数据库', '数'.repeat(30)]
    const rows = format(names.map((name) => closed(name, 0, 1000))).split('\n')
    expect(rows.slice(2, 6).map((row) => row.slice(7, row.indexOf('  disposed')))).to.eql([
      `${'x'.repeat(25)}…`,
      'a\\nb\\u001b[2J'.padEnd(26),
      `数据库${' '.repeat(20)}`,
      `${'数'.repeat(12)}… `,
    ])
    expect(rows[2]).to.have.length(80)
  })

  it('keeps the telling rows of a huge report', () => {
    const components = Array.from({ length: 100_000 }, (_, i) => closed(`c${i}`, 0, 2))
    components[500] = closed('slow', 0, 900)
    for (let i = 0; i < 30; i++) components.push(failed(`bad${i}`, 'no'))
    const text = format(components)
    expect(text.split('\n').length).to.be.below(120)
    expect(text).to.include('slow').and.include('bad29').and.include('10 more errors')
    expect(text).to.include('99980 rows left out')
  })

  it('refuses the report of a container that has not stopped', () => {
    expect(() => formatReport(createContainer().report)).to.throw("a stopped container's report")
  })
})
