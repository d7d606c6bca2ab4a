export { cron } from './cron.js'
