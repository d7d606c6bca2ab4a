import { leavingNothing } from '../../stack/support/hooks.mjs'
import { entries } from './entries.mjs'
import { anyScenarios } from './scenarios/any.mjs'
import { clientScenarios } from './scenarios/client.mjs'
import { handlerScenarios } from './scenarios/handler.mjs'
import { outageScenarios } from './scenarios/outage.mjs'
import { createWorld, serverOf, stopServers } from './world.mjs'

/** After an outage, many libraries let their wait for the next try to connect run out. */
const OUTAGES = ['down', 'downBusy', 'unreached', 'check', 'checks', 'frozen', 'frozenBusy', 'hung']
const GRACE_MS = 3000

after(stopServers)

for (const entry of entries) {
  describe(entry.title, () => {
    /** `key` is how an entry's `skip`, `leaks` and `statuses` name the scenario. */
    function scenario(key, title, test) {
      if (entry.skip?.[key]) return it.skip(`${title} [${key}]: ${entry.skip[key]}`)
      it(`${title} [${key}]`, async function () {
        this.timeout(key === 'load' ? 300_000 : 120_000)
        if (entry.server) await serverOf(entry.server)
        const world = await createWorld(entry)
        const graceMs = OUTAGES.includes(key) ? GRACE_MS : 0
        const run = () => test(world)
        await (entry.leaks?.[key] ? run : leavingNothing(run, graceMs))().finally(world.end)
      })
    }

    anyScenarios(entry, scenario)
    if (entry.write) clientScenarios(entry, scenario)
    if (entry.send || entry.call || entry.ticks) handlerScenarios(entry, scenario)
    if (entry.server) outageScenarios(entry, scenario)
  })
}
