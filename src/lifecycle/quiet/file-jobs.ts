import { createHook } from 'node:async_hooks'

const jobs = new Set<number>()
const watchers = new Set<object>()

const hook = createHook({
  init(id, type, _trigger, resource) {
    if (type === 'FSREQCALLBACK' && resource.constructor.name.endsWith('Job')) jobs.add(id)
  },
  after: (id) => void jobs.delete(id),
})

/**
 * Node 26 runs `readFile` and `writeFile` as jobs that it does not list as active. A hook sees those
 * that begin while anything watches. It slows every promise, so it is only for a teardown.
 */
export function watchFileJobs(watcher: object): void {
  watchers.add(watcher)
  hook.enable()
}

export function unwatchFileJobs(watcher: object): void {
  if (!watchers.delete(watcher) || watchers.size > 0) return
  hook.disable()
  jobs.clear()
}

/** `process.getActiveResourcesInfo()`, with those jobs. */
export function activeResources(): string[] {
  return process.getActiveResourcesInfo().concat(Array.from(jobs, () => 'FSReqJob'))
}
