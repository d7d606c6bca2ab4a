import { ignore } from '../../stack/support/hooks.mjs'
import { load } from '../harness/libraries.mjs'
import { startSqs } from './support/sqs-mock.mjs'

export function createConsumer({ url, name }, options) {
  const sqs = new (load('@aws-sdk/client-sqs').SQSClient)({
    endpoint: url,
    region: 'mock',
    defaultsMode: 'standard',
    credentials: { accessKeyId: 'mock', secretAccessKey: 'mock' },
    maxAttempts: 1,
  })
  const queueUrl = `${url}/0/${name}`
  return load('sqs-consumer').Consumer.create({ sqs, queueUrl, batchSize: 5, ...options })
}

export const eachMessage = {
  name: 'an SQS consumer, on a mock',
  library: 'sqs-consumer',
  adapter: 'sqs',
  stub: 'stop',
  server: startSqs,
  atOnce: 5,
  open: (world) =>
    createConsumer(world, {
      handleMessage: (message) => world.handle(Number(message.Body)).then(() => message),
    }).on('error', ignore),
  start: (consumer) => consumer.start(),
  close: (consumer) => consumer.stop(),
  send(ids, { server, name }) {
    server.queue(name).push(...ids.map((id) => ({ body: String(id) })))
  },
  left: ({ server, name }) => server.queue(name).map(({ body }) => body),
}

export default eachMessage
