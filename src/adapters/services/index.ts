export { childProcess } from './child-process.js'
export { cron } from './cron.js'
export { grpc } from './grpc.js'
export { telemetry } from './telemetry.js'
