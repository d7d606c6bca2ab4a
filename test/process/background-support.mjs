import { once } from 'node:events'
import { createServer } from 'node:http'
import { expect } from 'chai'
import { launch } from './support.mjs'

const ORDERS = 20

async function serve(args) {
  const program = launch('background', args)
  const [line] = await once(program.child.stdout, 'data')
  return { ...program, url: `http://127.0.0.1:${line.match(/\d+/)}/` }
}

/** Places orders, stops the service while it is still working on them, and expects all stored. */
export async function expectEveryOrderStored(framework, way, kind, databaseUrl) {
  let onStopping
  const stopping = new Promise((resolve) => (onStopping = resolve))
  // It answers only during the shutdown, so that the work cannot have ended before.
  const upstream = createServer((_request, response) => {
    void stopping.then(() => setTimeout(() => response.end('ok'), 150))
  })
  await once(upstream.listen(0, '127.0.0.1'), 'listening')
  const target = databaseUrl ?? `http://127.0.0.1:${upstream.address().port}/`
  const { child, printed, ended, url } = await serve([framework, way, kind, target])
  try {
    const post = () => fetch(url, { method: 'POST', headers: { connection: 'close' } })
    const replies = await Promise.all(Array.from({ length: ORDERS }, post))
    expect(replies.map(({ status }) => status)).to.eql(Array(ORDERS).fill(202))
    child.kill('SIGTERM')
    await printed('Shutting down', 'stderr')
    onStopping()
    if (kind === 'tracked') child.stdin.write('go')
    const { code, lines, stderr } = await ended
    expect([code, lines.at(-1)], stderr).to.eql([0, `stored ${ORDERS}`])
    expect(stderr).to.include('(SIGTERM): clean')
  } finally {
    child.kill('SIGKILL')
    upstream.close().closeAllConnections()
  }
}

/** The request that threw is never answered. Its server is forced, and the rest still closes. */
export async function expectForcedAfterCrash(framework, way) {
  const { ended, url } = await serve([framework, way, 'crash'])
  const request = fetch(url, { method: 'POST' }).catch(() => 'reset')
  const { code, lines, stderr } = await ended
  expect([code, await request]).to.eql([1, 'reset'])
  expect(stderr).to.match(/not clean: '(server|fastify)' forced\./)
  if (framework === 'fastify') expect(lines).to.include('onClose')
}
