import { defineAdapter, has, InFlight, type Kind, warnTooLate, wrapMethod } from '../kit/index.js'
import { scheduled } from './scheduled.js'

/** A node-cron task, a cron `CronJob` or a croner `Cron`. */
export type CronLike = { stop(): unknown } & (
  | { getNextRun(): unknown }
  | { fireOnTick(): unknown }
  | { nextRun(): unknown }
  // node-cron 3. The `never` field rules out sqs-consumer.
  | { start(): unknown; on(event: any, listener: any): unknown; status?: never }
)

interface NodeCronTask {
  stop(): unknown
  on(event: string, listener: (value: any) => void): unknown
  getStatus(): string
  hasActiveRuns?(): boolean
  options?: { runOnInit?: boolean }
}

interface CronJob {
  stop(): unknown
  addCallback(callback: () => unknown): void
  _callbacks: (() => unknown)[]
  lastExecution: Date | null
  waitForCompletion?: boolean
  isCallbackRunning?: boolean
  isActive?: boolean
  running?: boolean
}

interface Croner {
  stop(): void
  isBusy(): boolean
  _trigger(): Promise<void>
}

const nodeCron: Kind<NodeCronTask> = {
  label: 'a node-cron task',
  recognises: (thing) => has(thing, 'getNextRun', 'getStatus'),
  attach(task, context) {
    const ticks = new InFlight('tick', context.noteWork)
    if (task.getStatus() === 'running') ticks.begin()
    task.on('execution:started', ticks.begin)
    task.on('execution:finished', ticks.end)
    task.on('execution:failed', ticks.end)
    // Its process has died. Until this event is over, stop() would still wait for that process.
    task.on('task:failed', ({ error }) => queueMicrotask(() => context.fail(error)))
    // A tick that stop() cancels during its random delay has started, but never finishes.
    const busy = () => task.hasActiveRuns?.() ?? ticks.busy()
    return scheduled(context, ticks, busy, () => task.stop())
  },
}

const nodeCron3: Kind<NodeCronTask> = {
  label: 'a node-cron 3 task',
  recognises: (thing) =>
    has(thing, 'stop', 'emit') && /^(Background)?ScheduledTask$/.test(thing.constructor?.name),
  attach(task, context) {
    const ticks = new InFlight('tick', context.noteWork)
    if (task.options?.runOnInit) warnTooLate(context, this.label, 'and then call now()')
    // Despite its name, this comes when a tick begins, and carries the tick's promise.
    task.on(
      'task-done',
      ticks.counting((tick: unknown) => tick),
    )
    return scheduled(context, ticks, ticks.busy, () => {
      if (has(task, 'forkProcess')) context.cut('any tick in its process, which stop() kills')
      task.stop()
    })
  },
}

const cronJob: Kind<CronJob> = {
  label: 'a cron CronJob',
  recognises: (thing) => has(thing, 'fireOnTick', 'cronTime'),
  needs: ['_callbacks'],
  attach(job, context) {
    const ticks = new InFlight('tick', context.noteWork)
    if (job.lastExecution && !job.waitForCompletion) {
      warnTooLate(context, this.label, 'before its first tick, or set waitForCompletion')
    }
    job._callbacks = job._callbacks.map((callback) => ticks.counting(callback))
    wrapMethod(job, 'addCallback', (add) => (callback) => add(ticks.counting(callback)))
    const busy = () => ticks.busy() || job.isCallbackRunning === true
    // Each stop() calls the job's onComplete.
    return scheduled(context, ticks, busy, () => (job.isActive ?? job.running) && job.stop())
  },
}

const croner: Kind<Croner> = {
  label: 'a croner Cron',
  recognises: (thing) => has(thing, 'nextRun', 'isBusy'),
  needs: ['_trigger'],
  attach(job, context) {
    const ticks = new InFlight('tick', context.noteWork)
    // Before version 11, isBusy() turns false when the first of two overlapping ticks ends.
    ticks.countCalls(job, '_trigger')
    return scheduled(
      context,
      ticks,
      () => ticks.busy() || job.isBusy(),
      () => job.stop(),
    )
  },
}

/** For node-cron, cron and croner: starts no new tick, and lets the running ones finish. */
export const cron = defineAdapter<CronLike>({
  name: 'adapters.cron',
  stage: 'worker',
  closesWith: ['stop'],
  kinds: [nodeCron, nodeCron3, cronJob, croner],
})
