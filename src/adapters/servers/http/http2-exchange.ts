import type { Http2ServerResponse, IncomingHttpHeaders, ServerHttp2Stream } from 'node:http2'
import { LastWrite, type Exchange, type Reply } from './exchange.js'
import { beforeEachCall } from './override.js'

export class Http2Exchange implements Exchange {
  readonly method: string
  readonly url: string
  readonly startedAt = performance.now()
  readonly writes = new LastWrite()
  readonly #stream: ServerHttp2Stream
  #response: Http2ServerResponse | undefined
  #onEnded: (() => void) | undefined
  #nodeIsEnding = false

  constructor(stream: ServerHttp2Stream, headers: IncomingHttpHeaders) {
    this.#stream = stream
    this.method = headers[':method']!
    this.url = headers[':path'] ?? ''
    if (this.method === 'GET') beforeEachCall(stream, 'write', this.writes.note)
    // Now, and not once the client has left: `end(await body)` looks the method up early.
    beforeEachCall(stream, 'end', () => {
      if (!this.#nodeIsEnding && !this.#response) this.#onEnded?.()
      this.#nodeIsEnding = false
    })
  }

  get reply(): Reply {
    return this.#response ?? this.#stream
  }

  get received(): boolean {
    return this.#stream.endAfterHeaders || this.#stream.readableEnded
  }

  /** The handler answers through the compatibility API, not on the stream. */
  answerWith(response: Http2ServerResponse): void {
    this.#response = response
    if (this.method === 'GET') beforeEachCall(response, 'write', this.writes.note)
    beforeEachCall(response, 'end', () => this.#onEnded?.())
  }

  /** Node is about to end the stream itself, which must not pass for the handler's doing. */
  noteAborted(): void {
    this.#nodeIsEnding = true
  }

  whenEnded(callback: () => void): void {
    this.#onEnded = callback
  }

  header(name: string): unknown {
    const headers = this.#stream.sentHeaders ?? this.#response?.getHeaders() ?? {}
    return Object.entries(headers).find(([key]) => key.toLowerCase() === name)?.[1]
  }
}
