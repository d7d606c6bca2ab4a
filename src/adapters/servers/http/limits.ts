import { aDuration } from '../../../fields.js'

export interface HttpOptions {
  /** How long an idle connection stays open for a request that may be on its way. Default 100. */
  readonly idleGraceMs?: number
}

export const HTTP_OPTIONS = { idleGraceMs: aDuration }

/** How long a client gets to finish what it has begun, or to take its leave. */
export const PATIENCE_MS = 1000

/** How long a drain waits for each thing that may never end by itself. */
export type Limits = ReturnType<typeof limitsOf>

export function limitsOf({ idleGraceMs = 100 }: HttpOptions, timeoutMs: number) {
  return {
    idleGraceMs,
    /** For the kernel's queue of new connections to run empty. */
    acceptMs: timeoutMs / 10,
    /** For an HTTP/1 client to read the end of a large reply, or to go on with an upload. */
    lingerMs: timeoutMs / 6,
    /** For a stream that is still moving, and for an HTTP/2 client to read the end of a reply. */
    streamMs: timeoutMs / 3,
    /** For the handler of an event stream that has had its `streamMs`. */
    afterCutMs: timeoutMs / 6,
    /** For the handler of a write whose client has left. */
    abandonedMs: timeoutMs / 2,
  }
}
