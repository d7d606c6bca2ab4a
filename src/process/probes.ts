import { rootOf } from '../awilix/container.js'
import type { State } from '../lifecycle/lifecycle.js'

interface NodeResponse {
  readonly headersSent?: boolean
  writeHead(status: number, headers: Record<string, string>): unknown
  end(body: string): unknown
}

interface FastifyReply {
  code(status: number): unknown
  headers(headers: Record<string, string>): unknown
  send(body: string): unknown
}

/** A request handler for node:http, Express or Fastify. A handler that calls it returns its result. */
export type Probe = (request: unknown, response: NodeResponse | FastifyReply) => unknown

export interface Probes {
  /** 200 while `health()` says `ready`, else 503. */
  readonly readiness: Probe
  /** 200 until the teardown has ended, then 503. It runs no check. */
  readonly liveness: Probe
  /** Each component's state as JSON, with 200 if all are healthy, else 503. */
  readonly health: Probe
}

/** Handlers for a load balancer's or a platform's probes. */
export function probes(container: { readonly state: State }): Probes {
  const { lifecycle } = rootOf(container)
  return {
    readiness(_request, response) {
      const answer = (isReady: boolean): unknown => {
        const { state } = lifecycle
        return send(response, isReady, state === 'running' && !isReady ? 'unhealthy' : state)
      }
      const ready = lifecycle.health.readiness()
      return typeof ready === 'boolean' ? answer(ready) : ready.then(answer)
    },
    liveness: (_request, response) =>
      send(response, lifecycle.state !== 'stopped', lifecycle.state),
    health(_request, response) {
      return lifecycle.health.report().then(({ ok, ready, components: all }) => {
        // An error's text may hold a host name or a password, and anyone can ask.
        const components = all.map(({ name, ok, durationMs }) => ({ name, ok, durationMs }))
        const body = JSON.stringify({ ok, ready, state: lifecycle.state, components })
        return send(response, ok, body, 'application/json')
      })
    },
  }
}

function send(
  response: NodeResponse | FastifyReply,
  passes: boolean,
  body: string,
  type = 'text/plain',
): unknown {
  const status = passes ? 200 : 503
  const headers = { 'content-type': `${type}; charset=utf-8`, 'cache-control': 'no-store' }
  if ('writeHead' in response) {
    // While the checks ran, a timeout handler may have answered.
    if (!response.headersSent) {
      response.writeHead(status, headers)
      response.end(body)
    }
    return undefined
  }
  response.code(status)
  response.headers(headers)
  // Fastify answers 200 for an async handler that ends first. Its reply is a thenable.
  return response.send(body)
}
