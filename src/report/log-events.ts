import type { Events, Pending } from '../lifecycle/events.js'
import type { Lifecycle } from '../lifecycle/lifecycle.js'
import { ShutdownError, type ShutdownReport } from '../lifecycle/report.js'
import { abridge, count } from '../text.js'
import { type Level, type Line, log, type Logger } from './logger.js'
import { headline, waterfall } from './waterfall.js'
import { duration } from './words.js'

/** How many lines of one kind a shutdown may log, and how many entries a line may list. */
const MOST = 20

/** Logs a lifecycle's events. Returns a function that stops it. */
export function logEvents(lifecycle: Lifecycle, logger: Logger): () => void {
  const on = <E extends keyof Events>(
    event: E,
    toLine: (payload: Events[E]) => [Level, Omit<Line, 'event'>] | undefined,
  ): (() => void) => {
    let lines = 0
    return lifecycle.events.on(event, (payload) => {
      const [level, line] = toLine(payload) ?? []
      if (!level || !line) return
      if (lifecycle.teardown && event !== 'waiting') lines++
      if (lines <= MOST) log(logger, level, { event, ...line })
      if (lines === MOST) log(logger, level, { event, message: 'More such lines are left out' })
    })
  }

  const unhealthy = new Set<string>()
  const subscriptions = [
    on('started', ({ durationMs, error }) => {
      const [fields, time] = [{ durationMs }, duration(durationMs)]
      if (!error) return ['info', { message: `Started in ${time}`, fields }]
      return (error as { code?: unknown }).code === 'START_INTERRUPTED'
        ? ['info', { message: `Start-up was cut short after ${time}`, fields }]
        : ['error', { message: `Start-up failed after ${time}`, fields, error }]
    }),
    on('stopping', ({ reason }) => {
      const { timeoutMs } = lifecycle.limits
      const message = `Shutting down (${reason}), within ${duration(timeoutMs)}`
      return ['info', { message, fields: { reason, timeoutMs } }]
    }),
    on('start:waiting', progressLine),
    on('component:retrying', ({ name, attempt, error }) => {
      // The progress lines tell of the later tries.
      if (attempt > 1) return undefined
      return [
        'warn',
        {
          message: `${name} failed to start, and is tried again`,
          fields: { component: name },
          error,
        },
      ]
    }),
    on('component:health', ({ name, ok, error }) => {
      const fields = { component: name }
      if (ok)
        return unhealthy.delete(name)
          ? ['info', { message: `${name} is healthy again`, fields }]
          : undefined
      unhealthy.add(name)
      return ['warn', { message: `${name} is unhealthy`, fields, error }]
    }),
    on('waiting', progressLine),
    on('component:overdue', (pending) => {
      const fields = { component: pending.name, detail: pending.detail }
      return ['warn', { message: `Out of time for ${describe(pending)}`, fields }]
    }),
    on('component:disposed', ({ name, status, durationMs, error }) => {
      if (status !== 'failed') return undefined
      const fields = { component: name, durationMs }
      return ['error', { message: `Failed to close ${name}`, fields, error }]
    }),
    on('warning', ({ name, message, error }) => [
      'warn',
      { message: name ? `${name}: ${message}` : message, fields: { component: name }, error },
    ]),
    on('failed', ({ name, error }) => [
      'error',
      { message: `${name ?? 'The application'} has failed`, fields: { component: name }, error },
    ]),
    on('expiring', ({ report }) => {
      const leftMs = Math.max(0, lifecycle.limits.timeoutMs - report.durationMs)
      const what = abridge(lifecycle.teardown!.pending(), describe).join('; ')
      const message = `${duration(leftMs)} before the deadline, still waiting for ${what}`
      return ['error', { message, fields: fieldsOf(report), table: waterfall(report) }]
    }),
    on('stopped', ({ report }) => {
      const fields = summaryOf(report)
      if (!report.ok) {
        const { message } = new ShutdownError(report)
        const table = `${headline(report)}\n${waterfall(report)}`
        return ['error', { message, fields: fieldsOf(report), table }]
      }
      if (report.cut) return ['warn', { message: headline(report), fields }]
      if (lifecycle.cause !== 'failed-start') return ['info', { message: headline(report), fields }]
      // As a log's last line, "clean" would pass for success.
      const closed = count(report.components.length, 'component')
      return ['info', { message: `Closed ${closed} after the failed start`, fields }]
    }),
  ]
  return () => subscriptions.forEach((unsubscribe) => unsubscribe())
}

function progressLine({ elapsedMs, pending }: Events['waiting']): [Level, Omit<Line, 'event'>] {
  const message = `After ${duration(elapsedMs)}, waiting for ${abridge(pending, describe).join('; ')}`
  return ['info', { message, fields: { elapsedMs, pending: pending.slice(0, MOST) } }]
}

function summaryOf({ ok, reason, timedOut, durationMs, cut }: ShutdownReport): object {
  return { ok, reason, timedOut, durationMs, ...(cut && { cut }) }
}

/** The table, for a logger that takes fields. */
function fieldsOf(report: ShutdownReport): object {
  const { components, waits } = report
  const culprits = components.filter(({ status }) => status !== 'disposed').slice(0, MOST)
  // Their errors have had lines of their own, and collectors split a long line.
  const listed = (components.length > MOST ? culprits : components).map(
    ({ name, level, status, durationMs }) => ({ name, level, status, durationMs }),
  )
  return { ...summaryOf(report), components: listed, waits: waits?.slice(-MOST) }
}

function describe({ name, detail }: Pending): string {
  return detail ? `${name}: ${detail}` : name
}
