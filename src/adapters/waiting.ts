export { abandon, succeedsWithin, until } from './kit/waiting.js'
