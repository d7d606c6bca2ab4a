import { join } from 'node:path'
import { expect } from 'chai'
import { launch, untilPrinted } from '../../stack/support/programs.mjs'
import { range, sorted } from '../harness/world.mjs'
import amqp from './amqp.entry.mjs'
import kafka from './kafka.entry.mjs'
import { streamLoop } from './nats.entry.mjs'
import sqs from './sqs.entry.mjs'
import { inWorld, sideBySide } from './support/cases.mjs'

const IDS = range(40)

describe('a broker in the one-call API, on SIGTERM', () => {
  sideBySide()

  for (const [file, entry] of Object.entries({
    amqp: amqp[0],
    kafka: kafka[0],
    nats: streamLoop,
    sqs,
  })) {
    it(
      `${entry.name} finishes what it began, with its background work`,
      inWorld(entry, async (world) => {
        const { url, host, port, name: queue } = world
        const settings = JSON.stringify({ file, name: entry.name, url, host, port, queue })
        const service = launch(process.execPath, [
          join(import.meta.dirname, 'support/service.mjs'),
          settings,
        ])
        await untilPrinted(service, 'ready')
        await entry.send(IDS, world)
        await untilPrinted(service, 'began')
        service.kill('SIGTERM')

        expect(await service.exited, service.output).to.equal(0)
        expect(service.output).to.match(/Shutdown \(SIGTERM\): clean/)
        const ended = service.output.match(/(?<=ended )\d+/g)
        expect(sorted([...ended, ...(await entry.left(world))])).to.eql(IDS)
      }),
    )
  }
})
