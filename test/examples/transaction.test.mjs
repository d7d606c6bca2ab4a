import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { request } from 'node:http'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { expect } from 'chai'

describe('examples/transaction', function () {
  this.timeout(120_000)
  let child, lines, url

  async function nextLine() {
    return (await lines.next()).value
  }
  const send = async (method) => (await fetch(url, { method })).json()

  before(async () => {
    const program = join(import.meta.dirname, '../../examples/transaction/server.mjs')
    child = spawn(process.execPath, [program], {
      env: { ...process.env, PORT: '0' },
      stdio: ['ignore', 'pipe', 'ignore'],
    })
    lines = createInterface(child.stdout)[Symbol.asyncIterator]()
    url = (await nextLine()).replace('listening on ', '')
  })
  after(() => child.kill('SIGKILL'))

  it('rolls back when its client leaves, and commits when it stays, through a SIGTERM too', async () => {
    const leaving = request(url, { method: 'POST' }).end()
    expect(await nextLine()).to.equal('debited')
    await once(leaving.destroy(), 'error')
    expect(await nextLine()).to.equal('rolled back')
    expect(await nextLine()).to.equal('failed: The transaction has ended.')
    expect(await send('GET')).to.deep.equal({ checking: 100, savings: 0 })

    expect(await send('POST')).to.deep.equal({ checking: 90, savings: 10 })
    expect(await nextLine()).to.equal('debited')

    const exit = once(child, 'exit')
    const reply = send('POST')
    expect(await nextLine()).to.equal('debited')
    child.kill('SIGTERM')
    expect(await reply).to.deep.equal({ checking: 80, savings: 20 })
    expect(await exit).to.deep.equal([0, null])
    expect(await nextLine()).to.equal(undefined)
  })
})
