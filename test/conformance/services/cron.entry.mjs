import { load, majorOf } from '../harness/libraries.mjs'

export const EVERY_SECOND = '* * * * * *'

/** Each makes a schedule that has not been started, and can start it. */
export const schedulers = {
  'node-cron': {
    create: (tick, options) =>
      majorOf('node-cron') < 4
        ? load('node-cron').schedule(EVERY_SECOND, tick, { scheduled: false })
        : load('node-cron').createTask(EVERY_SECOND, tick, options),
    start: (task) => task.start(),
  },
  cron: {
    create: (onTick, options) =>
      load('cron').CronJob.from({ cronTime: EVERY_SECOND, onTick, ...options }),
    start: (job) => job.start(),
  },
  croner: {
    create: (tick) => new (load('croner').Cron)(EVERY_SECOND, { paused: true }, tick),
    start: (job) => job.resume(),
  },
}

export default Object.entries(schedulers).map(([library, { create, start }]) => ({
  name: 'a schedule',
  library,
  adapter: 'cron',
  stub: 'stop',
  ticks: true,
  atOnce: 10,
  open: (world) => create(() => world.handle()),
  start,
  close: (schedule) => schedule.stop(),
}))
