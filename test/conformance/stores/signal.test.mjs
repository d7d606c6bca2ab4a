import { join } from 'node:path'
import { expect } from 'chai'
import { expectPending } from '../../stack/support/hooks.mjs'
import { launch, untilPrinted } from '../../stack/support/programs.mjs'
import { freePort, host } from '../../stack/support/servers.mjs'
import { createWorld } from '../harness/world.mjs'
import { entries } from './all.mjs'
import { expectStored } from './support.mjs'

describe('a service with every store in `resources`', () => {
  const worlds = []
  after(() => Promise.all(worlds.map((world) => world.end())))

  it('stores what a handler writes after its reply, when SIGTERM comes first', async () => {
    for (const entry of entries) worlds.push(await createWorld(entry))
    const port = await freePort()
    const settings = { host, port, worlds: worlds.map(({ url, name }) => ({ url, name })) }
    const fixture = join(import.meta.dirname, 'fixtures/service.mjs')
    const service = launch(process.execPath, [fixture, JSON.stringify(settings)])
    await untilPrinted(service, 'listening')

    for (const { link } of worlds) link.freeze()
    await fetch(`http://${host}:${port}`)
    service.kill('SIGTERM')
    await expectPending(service.exited)
    for (const { link } of worlds) link.thaw()

    expect(await service.exited, service.output).to.equal(0)
    expect(service.output).to.match(/\bclean\b/)
    for (const [index, entry] of entries.entries()) await expectStored(entry, worlds[index], 3)
  })
})
