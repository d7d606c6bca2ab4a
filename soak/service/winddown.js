import { registerGracefulShutdown } from 'winddown'
import { app, deadlineMs, job, logger, messages, nats, postgres, start } from './service.js'

registerGracefulShutdown({
  resources: { app, messages, job, nats, postgres },
  logger,
  timeoutMs: deadlineMs,
})
await start()
