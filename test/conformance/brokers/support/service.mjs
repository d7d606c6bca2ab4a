// A service that begins to consume, and only then calls the one-call API.
import { setTimeout as sleep } from 'node:timers/promises'
import { registerGracefulShutdown } from 'winddown'

const { file, name, ...world } = JSON.parse(process.argv[2])
const entry = [(await import(`../${file}.entry.mjs`)).default].flat().find((it) => it.name === name)

world.name = world.queue
world.handle = async (id) => {
  console.log(`began ${id}`)
  await sleep(20)
  // Work that goes on after the handler has ended.
  void sleep(200).then(() => console.log(`ended ${id}`))
}

const consumer = await entry.open(world)
await entry.start(consumer, world)
registerGracefulShutdown({ resources: { consumer } })
console.log('ready')
