export type ErrorCode =
  | 'UNKNOWN_DEPENDENCY'
  | 'CYCLE'
  | 'LIFETIME_MISMATCH'
  | 'UNKNOWN_FIELD'
  | 'INVALID_FIELD'
  | 'INVALID_DURATION'
  | 'INVALID_DEFINITION'
  | 'TRANSIENT_HOOK'
  | 'MISSING_METHOD'
  | 'RESERVED_NAME'
  | 'ALREADY_BUILT'
  | 'NOT_READY'
  | 'CLOSED'
  | 'START_FAILED'
  | 'START_INTERRUPTED'
  | 'TIMED_OUT'

/** A mistake or a fault. `code` is stable; the message names the component and the mend. */
export class WinddownError extends Error {
  override readonly name: string = 'WinddownError'

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options)
  }
}
