import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { load, majorOf } from '../harness/libraries.mjs'

const otel = (name) => load(`@opentelemetry/${name}`)

/** Stands in for an OTLP collector and for Sentry. `world.reply` says how it answers. */
export async function startCollector(world) {
  world.received = []
  world.reply = (_request, response) => response.end('{}')
  async function receive(request, response) {
    const body = await text(request)
    response.on('finish', () => world.received.push({ path: request.url, body }))
    world.reply(request, response.setHeader('connection', 'close'))
  }
  const server = createServer((request, response) => void receive(request, response))
  server.on('connection', (socket) => socket.unref()).unref()
  await once(server.listen(world.port, world.host), 'listening')
  world.stopCollector = () => server.close().closeAllConnections()
  world.defer(world.stopCollector)
}

const to = ({ host, port }, signal) => ({ url: `http://${host}:${port}/v1/${signal}` })
const traceExporter = (world) =>
  new (otel('exporter-trace-otlp-http').OTLPTraceExporter)(to(world, 'traces'))

/** Every signal has an exporter, as one without would go to the default address. */
function openSdk(world) {
  const isOld = majorOf('@opentelemetry/sdk-metrics') < 2
  const logs = new (otel('exporter-logs-otlp-http').OTLPLogExporter)(to(world, 'logs'))
  const metrics = new (otel('exporter-metrics-otlp-http').OTLPMetricExporter)(to(world, 'metrics'))
  const reader = new (otel('sdk-metrics').PeriodicExportingMetricReader)({ exporter: metrics })
  const processor = new (otel('sdk-logs').BatchLogRecordProcessor)(
    isOld ? logs : { exporter: logs },
  )
  world.defer(() => {
    const { trace, metrics, context, propagation } = otel('api')
    for (const api of [trace, metrics, context, propagation, otel('api-logs').logs]) api.disable()
  })
  return new (otel('sdk-node').NodeSDK)({
    autoDetectResources: false,
    resourceDetectors: [],
    traceExporter: traceExporter(world),
    ...(isOld
      ? { metricReader: reader, logRecordProcessor: processor }
      : { metricReaders: [reader], logRecordProcessors: [processor] }),
  })
}

function openProvider(world) {
  const { NodeTracerProvider, BatchSpanProcessor } = otel('sdk-trace-node')
  const processor = new BatchSpanProcessor(traceExporter(world))
  const provider = new NodeTracerProvider({ spanProcessors: [processor] })
  provider.addSpanProcessor?.(processor)
  return provider
}

function openSentry({ host, port }) {
  const sentry = load('@sentry/node')
  sentry.init({
    dsn: `http://key@${host}:${port}/1`,
    defaultIntegrations: false,
    skipOpenTelemetrySetup: true,
    registerEsmLoaderHooks: false,
  })
  return sentry
}

/** `record` buffers one item. The pause keeps a load within the library's own buffer. */
const entry = ({ record, ...fields }) => ({
  adapter: 'telemetry',
  stub: 'shutdown',
  prepare: startCollector,
  record,
  async write(instance, id) {
    record(instance, `item-${id}-`)
    await sleep(20)
  },
  stored: ({ received }) =>
    received.flatMap(({ body }) => [...body.matchAll(/item-(\d+)-/g)].map(([, id]) => id)),
  close: (sdk) => sdk.shutdown(),
  ...fields,
})

export default [
  entry({
    name: 'a NodeSDK',
    library: '@opentelemetry/sdk-node',
    open: openSdk,
    start: (sdk) => sdk.start(),
    record: (_sdk, name) => otel('api').trace.getTracer('test').startSpan(name).end(),
  }),
  entry({
    name: 'a tracer provider',
    library: '@opentelemetry/sdk-trace-node',
    open: openProvider,
    record: (provider, name) => provider.getTracer('test').startSpan(name).end(),
  }),
  entry({
    name: 'Sentry',
    library: '@sentry/node',
    stub: 'close',
    open: openSentry,
    record: (sentry, message) => sentry.captureEvent({ message }),
    close: (sentry) => sentry.close(2000),
  }),
]
