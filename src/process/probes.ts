import { rootOf } from '../awilix/container.js'
import type { State } from '../lifecycle/lifecycle.js'

interface NodeResponse {
  writeHead(status: number, headers: Record<string, string>): unknown
  end(body: string): unknown
}

interface FastifyReply {
  code(status: number): unknown
  headers(headers: Record<string, string>): unknown
  send(body: string): unknown
}

/** A request handler for node:http, Express or Fastify. */
export type Probe = (request: unknown, response: NodeResponse | FastifyReply) => void

export interface Probes {
  /** 200 while running, else 503. */
  readonly readiness: Probe
  /** 200 until the teardown has ended, then 503. */
  readonly liveness: Probe
}

const HEADERS = { 'content-type': 'text/plain; charset=utf-8', 'cache-control': 'no-store' }

/** Readiness and liveness handlers, which answer with the container's state. */
export function probes(container: { readonly state: State }): Probes {
  const { lifecycle } = rootOf(container)
  return probesOf(() => lifecycle.state)
}

export function probesOf(readState: () => State): Probes {
  const probe =
    (passes: (state: State) => boolean): Probe =>
    (_request, response) => {
      const state = readState()
      const status = passes(state) ? 200 : 503
      if ('writeHead' in response) {
        response.writeHead(status, HEADERS)
        response.end(state)
      } else {
        response.code(status)
        response.headers(HEADERS)
        response.send(state)
      }
    }
  return {
    readiness: probe((state) => state === 'running'),
    liveness: probe((state) => state !== 'stopped'),
  }
}
