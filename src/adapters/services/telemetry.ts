import { aDuration } from '../../fields.js'
import type { AttachContext, Attachment } from '../../lifecycle/adapter.js'
import { sleep } from '../../lifecycle/clock.js'
import { count } from '../../text.js'
import { defineAdapter, has, type Kind, succeedsWithin } from '../kit/index.js'

/** An OpenTelemetry `NodeSDK` or provider, or Sentry's module or client. */
export type TelemetryLike =
  | { shutdown(): PromiseLike<void> }
  | { captureException(error: any): unknown; close(timeoutMs?: number): PromiseLike<boolean> }

export interface TelemetryOptions {
  /** How long the collector gets. Default: 1,800, or a quarter of `timeoutMs` if that is less. */
  readonly flushMs?: number
}

interface OpenTelemetry {
  shutdown(): Promise<void>
  forceFlush?(): Promise<void>
  // A NodeSDK has these once it has started.
  _tracerProvider?: OpenTelemetry
  _meterProvider?: OpenTelemetry
  _loggerProvider?: OpenTelemetry
}

interface Sentry {
  getClient?(): Sentry | undefined
  close(timeoutMs: number): PromiseLike<boolean>
  on(hook: string, listener: (event: unknown, reply?: { statusCode?: number }) => void): unknown
}

const openTelemetry: Kind<OpenTelemetry, TelemetryOptions> = {
  label: 'an OpenTelemetry SDK or provider',
  recognises: (thing) =>
    has(thing, 'shutdown', 'forceFlush') || has(thing, 'shutdown', 'start', '_resource'),
  attach: (sdk, context, options) =>
    flushing(context, options, async () => {
      // shutdown() alone gives up when one exporter fails, and in SDK 1 it drops the last metrics.
      const providers = [sdk, sdk._tracerProvider, sdk._meterProvider, sdk._loggerProvider]
      const flushes = providers.map(async (provider) => provider?.forceFlush?.())
      await Promise.allSettled(flushes)
      await Promise.all([...flushes, sdk.shutdown()])
    }),
}

const sentry: Kind<Sentry, TelemetryOptions> = {
  label: "Sentry's module or client",
  recognises: (thing) => has(thing, 'captureException', 'flush', 'close'),
  attach(sentry, context, options) {
    const client = () => (sentry.getClient ? sentry.getClient() : sentry)
    // close() answers true even if its requests have failed.
    let refused = 0
    context.stopping.addEventListener('abort', () => {
      client()?.on('afterSendEvent', (_, reply) => {
        if (!reply?.statusCode || reply.statusCode >= 400) refused++
      })
    })
    return flushing(context, options, async (flushMs) => {
      // It gets longer than we wait, so that it cannot give up first.
      await client()?.close(flushMs + 100)
      // The last reply is announced just after close() has resolved.
      await sleep(0)
      if (refused > 0) throw new Error(`Sentry did not take ${count(refused, 'event')}`)
    })
  },
}

/** What could not be delivered is listed as cut, and fails nothing. */
function flushing(
  context: AttachContext,
  { flushMs = Math.min(1800, context.timeoutMs / 4) }: TelemetryOptions,
  flush: (flushMs: number) => Promise<void>,
): Attachment {
  return {
    async dispose() {
      const delivered = flush(flushMs)
      delivered.catch((error) => context.warn('could not deliver to its collector', error))
      if (await succeedsWithin(flushMs, delivered)) return
      context.cut('buffered telemetry, which its collector did not take')
    },
    pending: () => 'its collector',
  }
}

/** Flushes OpenTelemetry or Sentry, last of all. A collector that is away is only a warning. */
export const telemetry = defineAdapter<TelemetryLike, TelemetryOptions>({
  name: 'adapters.telemetry',
  stage: 'telemetry',
  options: { flushMs: aDuration },
  closesWith: ['shutdown', 'close'],
  kinds: [openTelemetry, sentry],
})
