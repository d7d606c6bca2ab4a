// For an entry with a `server`: that server is down, frozen or was never there.
import { setTimeout as sleep } from 'node:timers/promises'
import { expect } from 'chai'
import { eventually } from '../../../stack/support/programs.mjs'
import { manage, range, settle, SHORT_MS, watch } from '../world.mjs'
import { expectStatus } from './expectations.mjs'

export function outageScenarios(entry, scenario) {
  /** One that has used its connection. */
  async function connected(world, options) {
    const subject = await manage(entry, world, options)
    if (entry.write) await entry.write(subject.instance, 1, world)
    return subject
  }

  const check = ({ attachment }) =>
    watch(() => attachment.check({ signal: new AbortController().signal }))

  async function isHealthy(subject, patienceMs) {
    const checked = check(subject)
    await settle([checked], patienceMs)
    return checked.state === 'resolved' && checked.value !== false
  }

  scenario('down', 'ends by the deadline when the server is down', async (world) => {
    const subject = await connected(world, { timeoutMs: SHORT_MS })
    await world.link.cut()
    await sleep(100)
    expectStatus(entry, 'down', await subject.stop())
  })

  scenario('frozen', 'ends by the deadline when the server is frozen', async (world) => {
    const subject = await connected(world, { timeoutMs: SHORT_MS })
    world.link.freeze()
    expectStatus(entry, 'frozen', await subject.stop(), ['disposed', 'forced'])
  })

  scenario('unreached', 'ends by the deadline when it never reached the server', async (world) => {
    await world.link.cut()
    const subject = await manage(entry, world, { timeoutMs: SHORT_MS, start: false })
    watch(() => entry.start?.(subject.instance, world))
    await sleep(100)
    expectStatus(entry, 'unreached', await subject.stop())
  })

  scenario('check', 'is healthy until the server goes down', async (world) => {
    const subject = await connected(world, { timeoutMs: SHORT_MS })
    expect(await isHealthy(subject, 10_000), 'healthy at first').to.equal(true)
    await world.link.cut()
    await eventually(async () => !(await isHealthy(subject, 500)))
    await subject.stop()
  })

  scenario('checks', 'does not pile checks up behind a frozen server', async (world) => {
    const subject = await connected(world)
    const bytesSent = () => world.link.bytesSent ?? 0
    const before = bytesSent()
    await check(subject).settled
    const costOfOne = bytesSent() - before

    world.link.freeze()
    const checks = [check(subject)]
    await sleep(50)
    const waitingFor = subject.attachment.pending?.()
    checks.push(...range(1000).map(() => check(subject)))
    await sleep(50)
    expect(subject.attachment.pending?.()).to.equal(waitingFor)
    world.link.thaw()
    await settle(checks, 10_000)
    expect(bytesSent() - before, 'bytes sent').to.be.below(100 * costOfOne + 2000)
    expect(await isHealthy(subject, 10_000), 'healthy afterwards').to.equal(true)
    await subject.stop()
  })
}
