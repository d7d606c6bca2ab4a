import { spawn } from 'node:child_process'
import { once } from 'node:events'
import http2 from 'node:http2'
import { expect } from 'chai'
import {
  cleanUp,
  clientTls,
  defer,
  delayedBy,
  HOST,
  postOn,
  sleep,
  until,
} from '../adapters/http-support.mjs'
import { startService } from './support/http.mjs'
import { findProgram } from './support/programs.mjs'

for (const kind of ['http2', 'http2 over TLS', 'Fastify over TLS']) {
  for (const way of ['container', 'one call']) {
    describe(`a deploy of ${kind}, by ${way}`, () => {
      afterEach(cleanUp)
      const urlOf = (port) => `${kind.endsWith('TLS') ? 'https' : 'http'}://${HOST}:${port}`

      it('gives every byte to a curl that pauses near the end', async () => {
        const service = await startService(kind, way)
        const flags = ['--silent', '--insecure', '--noproxy', '*', '--http2-prior-knowledge']
        const curl = spawn(findProgram('curl'), [...flags, `${urlOf(service.port)}/download`])
        defer(() => curl.kill())
        const exited = once(curl, 'close')
        let bytes = 0
        let stopped
        for await (const chunk of curl.stdout) {
          const crosses = (mark) => bytes < mark && bytes + chunk.length >= mark
          if (crosses(1)) stopped = service.stop()
          if (crosses(16_500_000)) await sleep(3000)
          bytes += chunk.length
        }
        expect([bytes, (await exited)[0]]).to.eql([19_000_000, 0])
        await stopped
      })

      it('refuses no POST of a session that is 20 ms away', async () => {
        const service = await startService(kind, way)
        const session = http2.connect(urlOf(await delayedBy(20, service.port)), clientTls)
        const outcomes = []
        const callers = Array.from({ length: 20 }, async (_, n) => {
          await sleep(n)
          while (!session.closed && !session.destroyed) outcomes.push(await postOn(session))
        })
        await until(() => outcomes.length >= 100)
        await Promise.all([service.stop(), ...callers])
        expect(outcomes.filter((outcome) => outcome !== 200)).to.eql([])
      })
    })
  }
}
