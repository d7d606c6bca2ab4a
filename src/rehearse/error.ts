/** The rehearsal could not be held, so it says nothing about the service's shutdown. */
export class RehearsalError extends Error {
  override readonly name: string = 'RehearsalError'

  constructor(
    message: string,
    /** The last lines of the program that it is about. */
    readonly output: readonly string[] = [],
  ) {
    super(message)
  }
}
