export { WinddownError, type ErrorCode } from './errors.js'
