import { createHash } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { freePort, host } from '../../../stack/support/servers.mjs'

/**
 * The part of SQS's JSON protocol that sqs-consumer uses. A queue is a list of
 * `{ body, isHidden }`, and a message that was received stays hidden until it is deleted.
 */
export async function startSqs() {
  const queues = new Map()
  const queue = (name) => queues.get(name) ?? queues.set(name, []).get(name)

  function remove(messages, { ReceiptHandle, Id }) {
    const index = messages.findIndex(({ body }) => body === ReceiptHandle)
    if (index >= 0) messages.splice(index, 1)
    return { Id }
  }

  const actions = {
    async ReceiveMessage(messages, { MaxNumberOfMessages, WaitTimeSeconds }, response) {
      const deadline = performance.now() + WaitTimeSeconds * 1000
      while (!response.destroyed && performance.now() < deadline) {
        const taken = messages.filter(({ isHidden }) => !isHidden).slice(0, MaxNumberOfMessages)
        if (taken.length > 0) return { Messages: taken.map(deliver) }
        await sleep(10, undefined, { ref: false })
      }
      return {}
    },
    DeleteMessage: remove,
    DeleteMessageBatch: (messages, { Entries }) => ({
      Successful: Entries.map((entry) => remove(messages, entry)),
      Failed: [],
    }),
  }

  async function answer(request, response) {
    const input = await json(request).catch(() => undefined)
    if (!input) return
    const action = actions[request.headers['x-amz-target'].replace('AmazonSQS.', '')]
    const output = await action(queue(input.QueueUrl.split('/').pop()), input, response)
    response.setHeader('content-type', 'application/x-amz-json-1.0').end(JSON.stringify(output))
  }

  const server = createServer((request, response) => void answer(request, response))
  server.on('connection', (socket) => socket.unref())
  const port = await freePort()
  await once(server.listen(port, host), 'listening')

  function kill() {
    server.close().closeAllConnections()
  }
  return { host, port, url: `http://${host}:${port}`, queue, kill }
}

function deliver(message) {
  const { body } = Object.assign(message, { isHidden: true })
  const MD5OfBody = createHash('md5').update(body).digest('hex')
  return { MessageId: body, ReceiptHandle: body, Body: body, MD5OfBody }
}
