import { show } from '../text.js'

type Listener = (...args: any[]) => void

/** Shared with any other copy of winddown in the process. */
const OURS = Symbol.for('winddown.listener')

const LONGEST_SOURCE = 60

/** Where each listener for a signal was added, if that was after winddown was loaded. */
const places = new WeakMap<Listener, string | undefined>()

process.on('newListener', function notePlace(event: unknown, listener: Listener) {
  if (typeof event !== 'string' || !event.startsWith('SIG') || OURS in listener) return
  places.set(listener, callerOf(notePlace))
})

/** Listens ahead of any other library, which might exit, or be gone after its one call. */
export function listenFirst(signal: string, listener: Listener): void {
  Object.defineProperty(listener, OURS, { value: true })
  if (othersFor(signal).length > 0) process.prependListener(signal as NodeJS.Signals, listener)
  else process.on(signal, listener)
}

/** The listeners for `signal` that are not winddown's. */
export function othersFor(signal: string): Listener[] {
  const others = process.listeners(signal as NodeJS.Signals).filter((it) => !(OURS in it))
  return others.length > passiveListeners() ? others : []
}

/** "cleanup at /app/main.js:12:3", or else the beginning of its source. */
export function describeListener(listener: Listener): string {
  const place = places.get(listener)
  if (place) return `${listener.name || 'a function'} at ${place}`
  return listener.name || show(String(listener).replace(/\s+/g, ' ').slice(0, LONGEST_SOURCE))
}

/** The nearest position on the stack, above `callee`, that is outside Node itself. */
export function callerOf(callee: Listener): string | undefined {
  const holder: { stack?: unknown } = {}
  Error.captureStackTrace(holder, callee)
  return String(holder.stack)
    .split('\n')
    .map((line) => /^\s+at (?:.*? \()?(.+:\d+:\d+)\)?$/.exec(line)?.[1])
    .find((place) => place && !place.startsWith('node:'))
}

/** Each copy of signal-exit, which many packages use, has a listener that acts only if alone. */
function passiveListeners(): number {
  const emitters = [
    Reflect.get(globalThis, Symbol.for('signal-exit emitter')),
    Reflect.get(process, '__signal_exit_emitter__'),
  ] as ({ count?: number } | undefined)[]
  return emitters.reduce((sum, emitter) => sum + (emitter?.count ?? 0), 0)
}
