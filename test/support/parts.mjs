import sinon from 'sinon'

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms))
export const hang = () => new Promise(() => {})

/** What a promise rejects with. */
export const rejection = (promise) =>
  promise.then(
    () => Promise.reject(new Error('expected a rejection')),
    (error) => error,
  )

/** What a function throws. */
export function thrown(action) {
  try {
    action()
  } catch (error) {
    return error
  }
  throw new Error('expected a throw')
}

/** sinon's default fake clock for each test of the enclosing suite, and a log stamped by it. */
export function useTimeline() {
  const timeline = {
    log: [],
    note: (text) => void timeline.log.push(`${performance.now()} ${text}`),
    tick: (ms) => timeline.clock.tickAsync(ms),

    /** A definition that logs the start of its dispose hook, which then does `close`. */
    part: (name, { close, ...fields } = {}) => ({
      create: () => ({ name }),
      dispose: (_, context) => {
        timeline.note(name)
        return close?.(context)
      },
      ...fields,
    }),

    /** Lets time pass until `promise` settles, logs when that was, and gives its value or error. */
    async finish(promise) {
      const outcome = promise.catch((error) => error).finally(() => timeline.note('done'))
      await timeline.clock.runAllAsync()
      return outcome
    },
  }
  beforeEach(() => {
    timeline.clock = sinon.useFakeTimers()
    timeline.log.length = 0
  })
  afterEach(() => timeline.clock.restore())
  return timeline
}

export const statuses = (report) => report.components.map(({ name, status }) => `${name} ${status}`)
