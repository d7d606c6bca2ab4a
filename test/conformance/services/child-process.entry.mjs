import { fork } from 'node:child_process'
import { join } from 'node:path'

export default {
  name: 'a child process',
  adapter: 'childProcess',
  stub: 'kill',
  ticks: true,
  atOnce: 2,
  open(world) {
    const child = fork(join(import.meta.dirname, 'fixtures/ticking-child.mjs'), { execArgv: [] })
    return child.on('message', () => world.handle().then(() => child.connected && child.send('')))
  },
  close: (child) => child.kill(),
}
