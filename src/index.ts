export { WinddownError, type ErrorCode } from './errors.js'
export * as adapters from './adapters/index.js'
