// Each library is closed as its own documentation says, in the right order. None of them has a way
// to wait for work after a reply, so that is not awaited.
import closeWithGrace from 'close-with-grace'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { app, deadlineMs, job, logger, messages, nats, postgres, start } from './service.js'

const { shipping } = await start()

async function stopConsuming() {
  await messages.close()
  await shipping
}

async function stopJob() {
  job.stop()
  while (job.isBusy()) await sleep(10)
}

closeWithGrace({ delay: deadlineMs }, async ({ signal, err }) => {
  if (err) logger.error('Closing after an error', err)
  else logger.info(`Closing on ${signal}`)
  try {
    await Promise.all([app.close(), stopConsuming(), stopJob()])
    await nats.drain()
    await postgres.end()
  } finally {
    await once(logger.end(), 'finish')
  }
})
