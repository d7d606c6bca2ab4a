import { promisify } from 'node:util'
import { load, versionOf } from '../harness/libraries.mjs'

const grpc = () => load('@grpc/grpc-js')
const isOld = versionOf('@grpc/grpc-js').startsWith('1.8.')
const CLIENT_TIMERS = "the test's own client of that version leaves its timers for reconnecting"
const encode = (value) => Buffer.from(JSON.stringify(value))

const method = (name, requestStream, responseStream) => ({
  path: `/test.Orders/${name}`,
  requestStream,
  responseStream,
  requestSerialize: encode,
  responseSerialize: encode,
  requestDeserialize: JSON.parse,
  responseDeserialize: JSON.parse,
})

export const SERVICE = {
  place: method('Place', false, false),
  upload: method('Upload', true, false),
  watch: method('Watch', false, true),
  chat: method('Chat', true, true),
}

export async function listen(server, { host, port }) {
  const credentials = grpc().ServerCredentials.createInsecure()
  await promisify(server.bindAsync).call(server, `${host}:${port}`, credentials)
  if (isOld) server.start()
}

export function connect({ host, port }) {
  const Client = grpc().makeGenericClientConstructor(SERVICE, 'Orders')
  const options = { 'grpc.use_local_subchannel_pool': 1, 'grpc.enable_http_proxy': 0 }
  return new Client(`ipv4:${host}:${port}`, grpc().credentials.createInsecure(), options)
}

export default {
  name: 'a gRPC server',
  library: '@grpc/grpc-js',
  adapter: 'grpc',
  stub: 'tryShutdown',
  open(world) {
    const server = new (grpc().Server)()
    server.addService(SERVICE, {
      async place({ request }, respond) {
        await world.handle(request)
        respond(null, 'served')
      },
    })
    return server
  },
  start: listen,
  atOnce: 5,
  async call(id, world) {
    if (!world.client) world.defer(() => world.client.close())
    const client = (world.client ??= connect(world))
    try {
      return await promisify(client.place).call(client, id)
    } catch (error) {
      if (error.code !== grpc().status.UNAVAILABLE) throw error
      return 'refused'
    }
  },
  leaks: isOld ? { load: CLIENT_TIMERS, hung: CLIENT_TIMERS } : {},
  close: (server) => promisify(server.tryShutdown).call(server),
}
