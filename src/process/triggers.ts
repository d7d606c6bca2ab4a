import type { EventEmitter } from 'node:events'
import { listenFirst, othersFor } from './listeners.js'

type Trigger = (reason: string) => void

/** By default each of them kills the process. nodemon restarts with SIGUSR2. */
const FATAL_SIGNALS = ['SIGHUP', 'SIGUSR2', 'SIGBREAK']

/** Node counts the listeners that keep the IPC channel, and so the process, alive. */
interface Channel {
  refCounted?(): void
  unrefCounted?(): void
}

const subscribers = new Set<Trigger>()
let removers: (() => void)[] = []

/**
 * Calls `trigger` on whatever else would end the process with no shutdown. All containers share one
 * set of listeners. Returns a function that unsubscribes.
 */
export function onOtherEndings(trigger: Trigger): () => void {
  if (subscribers.size === 0) {
    removers = FATAL_SIGNALS.map(watchSignal)
    if (process.connected) removers.push(watchMessages(), ...watchCluster())
  }
  subscribers.add(trigger)
  return () => {
    if (subscribers.delete(trigger) && subscribers.size === 0) removers.forEach((it) => it())
  }
}

function notify(reason: string): void {
  for (const trigger of subscribers) trigger(reason)
}

function watchSignal(signal: string): () => void {
  const listener = (): void => {
    if (othersFor(signal).length === 0) notify(signal)
  }
  listenFirst(signal, listener)
  return () => process.off(signal, listener)
}

/** PM2 sends a message where there are no signals. Listening for it must change nothing else. */
function watchMessages(): () => void {
  const events: EventEmitter = process
  const channel = (process as { channel?: Channel }).channel
  /** Node keeps messages until the first listener comes. That is now ours, so we keep them. */
  const kept: unknown[][] = []
  const handOver = (event: unknown): void => {
    if (event !== 'message') return
    events.off('newListener', handOver)
    process.nextTick(() => kept.splice(0).forEach((args) => events.emit('message', ...args)))
  }
  const listener = (...args: unknown[]): void => {
    if (args[0] === 'shutdown') return notify('PM2')
    if (events.listenerCount('message') > 1) return
    if (kept.push(args) === 1) events.on('newListener', handOver)
  }
  events.prependListener('message', listener)
  channel?.unrefCounted?.()
  return () => {
    channel?.refCounted?.()
    events.off('message', listener)
  }
}

function watchCluster(): (() => void)[] {
  const { worker } = process.getBuiltinModule('node:cluster') as { worker?: EventEmitter }
  if (!worker) return []
  const events: EventEmitter = process
  // The `disconnect` event comes only after Node has closed the servers in its own, abrupt way.
  const onOrder = (message: { cmd?: string; act?: string }): void => {
    if (message.cmd === 'NODE_CLUSTER' && message.act === 'disconnect') notify('disconnect')
  }
  const onDisconnect = (): void => {
    // Otherwise Node exits at once when the primary has died.
    Reflect.set(worker, 'exitedAfterDisconnect', true)
    notify('disconnect')
  }
  events.prependListener('internalMessage', onOrder)
  worker.on('disconnect', onDisconnect)
  return [
    () => events.off('internalMessage', onOrder),
    () => worker.off('disconnect', onDisconnect),
  ]
}
