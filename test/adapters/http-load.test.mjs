import { expect } from 'chai'
import http from 'node:http'
import { startLoad } from '../support/load.mjs'
import { itKeepsMemoryFlat, itLosesNothing } from './http-load.mjs'
import { listen } from './http-support.mjs'

describe('HTTP adapters under load', () => {
  itLosesNothing(3)
  itKeepsMemoryFlat(20_000)

  for (const client of ['agent', 'undici']) {
    it(`the ${client} load counts a request on a dropped connection as lost`, async () => {
      let dropping = false
      const server = http.createServer((_, reply) => (dropping ? reply.destroy() : reply.end()))
      const load = startLoad({ port: await listen(server), client, connections: 5 })
      await load.warm
      dropping = true
      const { lost, refused } = await load.done
      server.close()
      expect({ lost: lost.length, refused }).to.eql({ lost: 5, refused: 0 })
    })
  }
})
