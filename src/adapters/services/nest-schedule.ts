import type { Adapter } from '../../lifecycle/adapter.js'
import { has, InFlight, warnTooLate, wrapMethod } from '../kit/index.js'
import { scheduled } from './scheduled.js'

type Timer = NodeJS.Timeout & { _onTimeout?: (() => unknown) | null; _destroyed?: boolean }

/** Of @nestjs/schedule. */
interface Registry {
  getCronJobs(): Map<string, object>
  getIntervals(): string[]
  getInterval(name: string): Timer
  getTimeouts(): string[]
  getTimeout(name: string): Timer
  addCronJob(name: string, job: object): void
  addInterval(name: string, timer: Timer): void
  addTimeout(name: string, timer: Timer): void
}

export const isSchedulerRegistry = (thing: object): boolean =>
  has(thing, 'getCronJobs', 'getIntervals', 'getTimeouts')

/** Counts the ticks of each `@Interval` and `@Timeout`, and hands each `@Cron` to `adoptJob`. */
export function schedulerRegistry(adoptJob: (job: object) => void): Adapter<Registry> {
  return {
    stage: 'worker',
    attach(registry, context) {
      const ticks = new InFlight('tick', context!.noteWork)
      const timers = () => [
        ...registry.getIntervals().map((name) => registry.getInterval(name)),
        ...registry.getTimeouts().map((name) => registry.getTimeout(name)),
      ]
      function watch(timer: Timer): void {
        if (timer._destroyed)
          warnTooLate(context!, 'a NestJS app with a @Timeout', 'before listen()')
        // The registry has the timer, but not the method that it calls.
        if (timer._onTimeout) timer._onTimeout = ticks.counting(timer._onTimeout)
      }
      const watchers = { addCronJob: adoptJob, addInterval: watch, addTimeout: watch }
      for (const [method, watcher] of Object.entries(watchers)) {
        wrapMethod(registry, method as keyof Registry, (add) => (name, schedule) => {
          add(name, schedule)
          watcher(schedule)
        })
      }
      registry.getCronJobs().forEach((job) => adoptJob(job))
      timers().forEach(watch)
      return scheduled(context!, ticks, ticks.busy, () => timers().forEach(clearInterval))
    },
  }
}
